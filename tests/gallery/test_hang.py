"""A hang is said while the job runs, and the job never notices."""

import fcntl
import os
import signal
import sys
import textwrap
import time

import psutil
import pytest

from gallery import PATIENCE, alarms, figures, line_of, notes, verdict, written
from harness import c_program, wait_until

ALERT = "gputime: the job seems to hang. It is left running."
WAIT = 2
HANG_AFTER = f"--hang-after={WAIT}"

# It hangs until the test writes to its standard input, and then shows that it is unharmed.
JOB = """
import ctypes, os, sys
import gputime

def train():
    for _ in range(10):
        gputime.step()

def wait():
{wait}

train()
print(os.getpid(), flush=True)
wait()
train()
print("unharmed")
sys.exit(7)
"""
READS = "assert sys.stdin.readline() == 'go\\n'"
# One call into C, which neither drops the GIL nor tries again if a signal interrupts it.
HOLDS_THE_GIL = "assert ctypes.PyDLL(None).read(0, ctypes.create_string_buffer(3), 3) == 3"
SPINS = "while not os.path.exists('go'): pass"
BUSY_CALLS = """
class Layer:
    def __init__(self, inner): self.inner = inner
    def __call__(self, *args, **kwargs): return self.forward(*args, **kwargs)
    def forward(self, x): return self.inner(x) if self.inner else sum(y for y in range(3))
model = Layer(Layer(Layer(Layer(Layer(None)))))
while not os.path.exists('go'):
    for _ in range(1000): model(1)
"""


def begin(gallery, *options, wait=READS, **streams):
    program = written(gallery, JOB.format(wait=textwrap.indent(wait, "    ")))
    job = gallery.begin(HANG_AFTER, *options, sys.executable, program, **streams)
    return job, psutil.Process(int(job.stdout.readline()))


def await_alert(gallery, ending="[hang]"):
    wait_until(lambda: ALERT in gallery.said() and ending in gallery.said(), "the alert", PATIENCE)
    return " ".join(gallery.said().split())


def release(gallery, job):
    (gallery.directory / "go").touch()
    job.stdin.write("go\n")
    run = gallery.outcome(job, status=7)
    assert run.stdout == "unharmed\n"
    return run


def outlast_the_wait(gallery):
    """Until the recorder, not only the clock, has seen the job stand for twice the wait."""
    until = time.time() + 2 * WAIT
    gallery.await_summary(lambda now: now["started_at"] + now["duration_s"] > until, "the wait")


@pytest.mark.parametrize(
    ("options", "wait"),
    [([], READS), (["--exec"], READS), (["-q"], HOLDS_THE_GIL), ([], SPINS)],
    ids=["waiting", "exec", "holding the GIL", "spinning"],
)
def test_it_is_said_at_once_and_becomes_a_note(gallery, options, wait):
    job, _ = begin(gallery, *options, wait=wait)
    alert = await_alert(gallery, "in <module>")
    assert "(after step 10). It is at job.py:10 (in wait)." in alert
    assert 'job.py", line 10 in wait File ' in alert and "line 14 in <module>" in alert
    assert [each["severity"] for each in gallery.json("show")["findings"]] == ["error"]

    outlast_the_wait(gallery)
    run = release(gallery, job)
    assert not alarms(run) and "then it went on" in notes(run)["hang"]["message"]
    assert figures(notes(run)["hang"], "No progress for #,") > 3 * WAIT - 0.5
    assert run.stderr.count(ALERT) == 1


def test_asking_a_busy_interpreter_never_crashes_it(gallery):
    """faulthandler alone dies within some hundred signals, in the middle of pushing a frame."""
    job, process = begin(gallery, wait=BUSY_CALLS)
    for _ in range(3000):
        process.send_signal(signal.SIGRTMAX - 3)
        time.sleep(0.0005)
    release(gallery, job)


@pytest.mark.parametrize(
    "wait",
    [
        "import signal; signal.pause(); os._exit(1)",
        f"import signal\nfor n in range(40, 65): signal.signal(n, lambda *_: os._exit(1))\n{READS}",
    ],
    ids=["pause", "catches all"],
)
def test_a_job_that_would_notice_the_signal_gets_none(gallery, wait):
    job, _ = begin(gallery, wait=wait)
    assert "Stack of" not in await_alert(gallery)
    job.terminate()
    job.wait(PATIENCE)  # the end of its input could otherwise overtake the signal
    gallery.outcome(job, status=-signal.SIGTERM)


def test_a_hang_in_a_compiled_graph_behind_a_script_that_exits_0(gallery):
    wait = f"    exec(compile({READS!r}, 'torch/_inductor/output_code.py', 'exec'))"
    program = written(gallery, JOB.format(wait=wait))
    job = gallery.begin(HANG_AFTER, "sh", "-c", '"$@"; true', "sh", sys.executable, program)
    pid = int(job.stdout.readline())
    await_alert(gallery)
    os.kill(pid, signal.SIGKILL)
    assert "went on" not in verdict(gallery.outcome(job), "hang", "warning")["message"]


def test_a_deadlock_of_two_ranks(gallery):
    job = gallery.begin("--hang-after=5", *gallery.with_two_ranks().command("deadlock.py"))
    alert = await_alert(gallery, "in barrier")
    assert "_invoke_run" not in alert  # torchrun, which waited while the ranks started
    assert "Stack of rank 0," in alert and "Stack of rank 1," in alert
    assert len(psutil.Process(job.pid).children(recursive=True)) >= 3 and job.poll() is None

    job.terminate()
    finding = verdict(gallery.outcome(job, status=1), "hang", "error")
    assert "(after step 10)" in finding["message"]
    assert f"Rank 0 is at {line_of('tiny.py', 'autograd.backward')} (in step)" in finding["message"]
    assert f"Rank 1 is at {line_of('deadlock.py', 'barrier')} " in finding["message"]


def test_a_rank_that_is_stopped_is_named(gallery):
    program = written(gallery, JOB.format(wait="    import time; time.sleep(600)"))
    ranks = 'RANK=1 "$@" & echo stop $!; RANK=0 "$@" & trap "kill -9 $(jobs -p | xargs)" EXIT; read'
    job = gallery.begin("--hang-after=5", "bash", "-c", ranks, "bash", sys.executable, program)
    lines = [job.stdout.readline() for _ in range(3)]
    (pid,) = (int(line.split()[1]) for line in lines if line.startswith("stop"))
    os.kill(pid, signal.SIGSTOP)
    assert "Rank 0 is at job.py:10 (in wait). No stack came from rank 1," in await_alert(gallery)
    gallery.outcome(job, status=1)


def test_a_stopped_job_does_not_hang(gallery):
    job, process = begin(gallery, wait="os.kill(os.getpid(), 19)")
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED, "the job to stop")
    outlast_the_wait(gallery)
    assert process.status() == psutil.STATUS_STOPPED
    process.resume()
    run = release(gallery, job)
    assert run.summary["findings"] == [] and ALERT not in run.stderr


def test_a_debugger_is_no_hang(gallery):
    job, _ = begin(gallery, wait="import pdb; pdb.Pdb(stdout=sys.stderr).set_trace()")
    outlast_the_wait(gallery)
    job.stdin.write("continue\n")
    assert release(gallery, job).summary["findings"] == []


def test_a_long_compilation_is_no_hang(gallery):
    job = f"""
        import time, torch
        from tiny import Trainer, make_tokens

        def slow_backend(graph, inputs):
            time.sleep({2 * WAIT})
            return graph

        trainer = Trainer()
        for step in range(20):
            trainer.step(make_tokens())
            if step == 10:
                torch.compile(lambda x: x + 1, backend=slow_backend)(torch.ones(1))
    """
    run = gallery.play(written(gallery, job), options=[HANG_AFTER])
    # On a loaded machine its start or its exit may be reported.
    assert "slow_backend" not in run.stderr and not alarms(run)


@pytest.mark.parametrize("is_library", [True, False])
def test_a_slow_import_is_a_hang_only_in_the_jobs_own_code(gallery, is_library):
    ((gallery.library if is_library else gallery.directory) / "slow.py").write_text(
        f"import sys; {READS}"
    )
    job, _ = begin(gallery, wait="import slow")
    if is_library:
        outlast_the_wait(gallery)
    else:
        assert "It is at slow.py:1 (in <module>)." in await_alert(gallery)
    assert (ALERT in release(gallery, job).stderr) != is_library


def test_a_job_that_tells_of_no_progress_is_left_alone(gallery):
    code = f"import sys; {READS}; print('unharmed'); sys.exit(7)"
    job = gallery.begin(HANG_AFTER, "--no-hooks", sys.executable, "-c", code)
    outlast_the_wait(gallery)
    assert release(gallery, job).summary["findings"] == []


def test_a_job_that_offers_no_stack_gets_no_signal(gallery):
    body = """
        for (int i = 0; i < 10; i++) gputime_step(1);
        if (getchar() != 'g') return 1;
        gputime_step(1);
        puts("unharmed");
        return 7;
    """
    job = gallery.begin(HANG_AFTER, c_program(gallery, body))
    assert "(after step 10). Look at what it waits for" in await_alert(gallery)
    assert "hang" in notes(release(gallery, job))


def test_a_job_keeps_its_own_handler_of_the_signal(gallery):
    code = "import os, signal; signal.signal(signal.SIGRTMAX - 3, lambda *_: os._exit(1))\n"
    program = written(gallery, code + JOB.format(wait=f"    {READS}"))
    job = gallery.begin(HANG_AFTER, sys.executable, program)
    job.stdout.readline()
    assert "Stack of" not in await_alert(gallery)
    release(gallery, job)


@pytest.mark.parametrize("options", [[], ["--exec"]])
def test_a_full_pipe_holds_nothing_up(gallery, options):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    job, process = begin(gallery, *options, stderr=writer)
    gallery.await_summary(lambda summary: summary["findings"], "the hang")
    outlast_the_wait(gallery)
    assert os.get_blocking(writer) and process.is_running()

    job.terminate()  # which a wrapper that is stuck in its write would not pass on
    assert job.wait(PATIENCE) == -signal.SIGTERM
    summary = gallery.await_summary(lambda summary: summary["complete"], "the end")
    assert [(each["id"], each["severity"]) for each in summary["findings"]] == [("hang", "error")]
    os.close(reader)
    os.close(writer)
