"""gputime.mark, phase and step, from Python."""

import subprocess
import sys
import textwrap

import pytest

from harness import MIB
from hooked import by_name, counts, notices, oldest_python, prepare, steps


@pytest.fixture(params=["new", "3.9"])
def job(request, machine):
    """Makes the command for a script, which must also pass when nobody records."""
    interpreter = oldest_python() if request.param == "3.9" else sys.executable

    def command(code):
        script = prepare(machine).directory / "train.py"
        script.write_text("import gputime" + textwrap.dedent(code))
        assert machine.start(interpreter, script).wait() == 0
        return interpreter, script

    return command


def test_marks_have_the_line_and_the_memory(machine, job):
    code = """
        gputime.mark()
        ballast = b"x" * (200 * 2**20)
        for _ in range(3):
            gputime.mark("with ballast")
    """
    first, second = machine.run(*job(code)).summary["marks"]
    assert [(each["name"], each["count"]) for each in (first, second)] == [
        ("train.py:2", 1),
        ("with ballast", 3),
    ]
    assert 199 * MIB < second["max_rss_bytes"] - first["max_rss_bytes"] < 205 * MIB
    assert first["max_allocated_bytes"] is None


def test_any_name_is_legal(machine, job):
    code = r"""
        import enum
        class Stage(str, enum.Enum):
            EVAL = "eval"
        class Hostile:
            def __str__(self):
                raise ValueError
        class OnTheGpu:
            is_cpu = False
            def __str__(self):
                raise SystemExit("this would wait for the GPU")
        for name in ("a\0b", "a\ud800", "é" * 1000, "%s\n", 7, Stage.EVAL, Hostile(), OnTheGpu()):
            gputime.mark(name)
            with gputime.phase(name):
                pass
    """
    summary = machine.run(*job(code)).summary
    expected = [r"a\x00b", r"a\ud800", "é" * 100, "%s\n", "7", "eval", "Hostile", "OnTheGpu"]
    assert list(by_name(summary["marks"])) == list(counts(summary)) == expected


def test_steps_count_samples_and_bad_ones_are_reported(machine, job):
    code = """
        for samples in (32, 8.0, None, 0, -1, "12", float("nan"), 2**70, object()):
            gputime.step(samples=samples)
        gputime.step()
    """
    run = machine.run("-q", *job(code))
    assert (steps(run.summary), run.summary["steps"]["samples"]) == ((10, "manual"), 40)
    assert (list(notices(run)), run.stderr) == (["bad-samples"], "")


def test_phases_nest_and_decorate(machine, job):
    code = """
        import inspect, pickle, time

        @gputime.phase("recursive")
        def down(depth, *, keyword=1):
            "Its own words."
            return down(depth - 1) if depth else keyword

        @gputime.phase
        def bare():
            raise KeyError

        outer = pickle.loads(pickle.dumps(gputime.phase("outer")))
        assert b"_probe" not in pickle.dumps(outer)
        with outer, outer:
            assert (down(2), down.__doc__) == (1, "Its own words.")
            assert list(inspect.signature(down).parameters) == ["depth", "keyword"]
            time.sleep(0.02)
        try:
            bare()
        except KeyError:
            pass
        else:
            raise AssertionError
    """
    summary = machine.run(*job(code)).summary
    assert counts(summary) == {"outer": 2, "recursive": 3, "bare": 1}
    assert by_name(summary["phases"])["outer"]["total_s"] >= 0.04
    assert summary["probes"]["phases_unbalanced"] == 0


def test_generators_are_timed_only_while_they_run(machine, job):
    code = """
        import inspect, time, weakref

        class Batch:
            pass

        @gputime.phase("generator")
        def produce():
            time.sleep(0.02)
            try:
                yield (yield Batch())
            except KeyError:
                yield "caught"
            return "done"

        assert inspect.isgeneratorfunction(produce)
        began, items = time.monotonic(), produce()
        assert weakref.ref(next(items))() is None
        time.sleep(0.2)
        assert (items.send("sent"), items.throw(KeyError())) == ("sent", "caught")
        try:
            next(items)
        except StopIteration as stop:
            assert stop.value == "done"
        print(time.monotonic() - began)
    """
    run = machine.run(*job(code))
    (phase,) = run.summary["phases"]
    assert phase["count"] == 4
    assert 0.02 <= phase["total_s"] <= float(run.stdout) - 0.2


def test_coroutines_may_interleave(machine, job):
    code = """
        import asyncio, inspect

        @gputime.phase("short")
        async def short():
            await asyncio.sleep(0.02)
            return 1

        @gputime.phase("long")
        async def long():
            await asyncio.sleep(0.1)
            return sum([each async for each in stream()])

        @gputime.phase("stream")
        async def stream():
            for each in (1, 2):
                await asyncio.sleep(0.01)
                yield each

        async def main():
            return await asyncio.gather(short(), long())

        assert inspect.iscoroutinefunction(short) and inspect.isasyncgenfunction(stream)
        assert asyncio.run(main()) == [1, 3]
    """
    summary = machine.run(*job(code)).summary
    assert counts(summary) == {"short": 1, "long": 1, "stream": 3}
    for name, least in (("short", 0.02), ("long", 0.12), ("stream", 0.02)):
        assert by_name(summary["phases"])[name]["total_s"] >= least - 0.002
    assert summary["probes"]["phases_unbalanced"] == 0


def test_threads_and_forks(machine, job):
    code = """
        import os, threading, warnings
        warnings.simplefilter("ignore")

        def work(name):
            for _ in range(200):
                with gputime.phase(name):
                    gputime.mark(name)

        threads = [threading.Thread(target=work, args=["thread"]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for _ in range(3):
            child = os.fork()
            if child == 0:
                work("child")
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        for thread in threads:
            thread.join()
    """
    summary = machine.run(*job(code)).summary
    marks = {mark["name"]: mark["count"] for mark in summary["marks"]}
    assert marks == counts(summary) == {"thread": 800, "child": 600}


def test_with_nobody_recording_nothing_is_loaded(machine):
    code = """
import sys, gputime
gputime.mark()
gputime.step(samples=1)
with gputime.phase("idle"):
    print("ctypes" in sys.modules, "libgputime" in open("/proc/self/maps").read())
"""
    process = prepare(machine).start(sys.executable, "-c", code, stdout=subprocess.PIPE)
    assert process.communicate()[0] == "False False\n"


def test_a_subinterpreter_gets_a_notice_and_leaves_the_main_one_alone(machine):
    code = """
        import _xxsubinterpreters as interpreters, gputime, sys
        gputime.step()
        other = interpreters.create(isolated=False)
        interpreters.run_string(other, "import gputime; gputime.mark('other'); gputime.step()")
        interpreters.destroy(other)
        gputime.step()
        gputime.mark("main")
        print(sys.modules["_gputime_probe.library"].current_step())
    """
    run = prepare(machine).run("-q", oldest_python(), "-c", textwrap.dedent(code))
    assert (run.stdout, run.stderr, steps(run.summary)) == ("3\n", "", (2, "manual"))
    assert list(by_name(run.summary["marks"])) == ["main"]
    assert list(notices(run)) == ["subinterpreter"]


def test_a_python_like_pypy_loses_the_calls_and_says_so(machine):
    code = """
        import ctypes, sys
        sys.implementation.name = "pypy"
        del ctypes.PyDLL, ctypes.pythonapi
        import gputime
        with gputime.phase("train"):
            gputime.mark()
    """
    run = prepare(machine).run("-q", sys.executable, "-c", textwrap.dedent(code))
    assert (run.stderr, run.summary["hooks"]["status"]) == ("", "not-attached")
    assert "use CPython" in notices(run)["not-attached"]
