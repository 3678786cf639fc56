"""A hang is said while the job runs, and the job never notices."""

import ast
import fcntl
import os
import re
import signal
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from gallery import PATIENCE, alarms, figures, line_of, notes, verdict, written
from harness import c_program, wait_until
from hooked import oldest_python

ALERT = "gputime: the job seems to hang. It is left running."
WAIT = 2
# GPUTIME_PYTHONS lists further ones, separated by colons.
OTHER_PYTHONS = filter(None, os.environ.get("GPUTIME_PYTHONS", "").split(":"))
INTERPRETERS = [sys.executable, "oldest", *OTHER_PYTHONS]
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


def test_the_stack_of_a_busy_interpreter_is_whole(gallery):
    job, _ = begin(gallery, wait=BUSY_CALLS)
    alert = await_alert(gallery, "in <module>")
    functions = " ".join(re.findall(r"line \d+ in (\S+)", alert))
    assert re.fullmatch(r"(<genexpr> )?(__call__ )?(forward __call__ )*wait <module>", functions)
    release(gallery, job)


# None of these is tried again after a signal, whatever its handler's flags.
INTERRUPTIBLE = {
    "poll": "assert ctypes.CDLL(None).poll((ctypes.c_int * 2)(0, 1), 1, 600000) == 1",
    "select": "assert ctypes.PyDLL(None).select(1, (ctypes.c_long * 16)(1), None, None, None) == 1",
}


@pytest.mark.parametrize("wait", INTERRUPTIBLE.values(), ids=INTERRUPTIBLE)
def test_no_system_call_is_interrupted(gallery, wait):
    job, _ = begin(gallery, wait=wait)
    assert "It is at job.py:10 (in wait)." in await_alert(gallery)
    release(gallery, job)


@pytest.mark.parametrize(
    "wait",
    [
        "import signal; signal.pause(); os._exit(1)",
        "import signal as s; [s.signal(n, lambda *_: os._exit(1)) for n in range(40, 65)]; "
        + READS,
    ],
    ids=["pause", "catches all"],
)
def test_a_job_that_would_notice_any_signal_has_its_stack_too(gallery, wait):
    job, _ = begin(gallery, wait=wait)
    assert "It is at job.py:10 (in wait)." in await_alert(gallery)
    job.terminate()
    job.wait(PATIENCE)  # the end of its input could otherwise overtake the signal
    gallery.outcome(job, status=-signal.SIGTERM)


def test_the_job_gains_no_thread_handler_or_descriptor(gallery):
    """A thread would make Python warn at a fork, and unshare() fail."""
    code = """
import os, gputime
print([line for line in open("/proc/self/status") if line.startswith(("Threads", "SigCgt"))])
print(os.listdir("/proc/self/fd"))
"""
    bare = subprocess.check_output([sys.executable, "-c", code], env=gallery.env, text=True)
    assert gallery.call(sys.executable, "-c", code).stdout == bare


# Its lines jump far and backwards, which each version's line table encodes in another way.
WINDING = """
import sys, threading, os, traceback, gputime
class Größe:
    def __init__(self):
        list(self.训练())
    def 训练(self):
        yield sorted(
            [1],
{gap}
            key=lambda _: wait(),
        )
def wait():
    for _ in range(10):
        gputime.step()
    print(repr([(f.lineno, f.name) for f in traceback.extract_stack()]), flush=True); input()
def fork():
    if os.fork() == 0:
        try:
            Größe()
        finally:
            os._exit(0)
    os.wait()
threading.Thread(target=fork).start()
"""


@pytest.mark.parametrize("interpreter", INTERPRETERS)
def test_the_stack_is_pythons_own_also_after_a_thread_has_forked(gallery, interpreter):
    interpreter = oldest_python() if interpreter == "oldest" else interpreter
    program = written(gallery, WINDING.format(gap="\n" * 300))
    job = gallery.begin(HANG_AFTER, interpreter, program)
    expected = ast.literal_eval(job.stdout.readline())[::-1]
    alert = await_alert(gallery, "in _bootstrap\n")
    assert [(int(n), name) for n, name in re.findall(r"line (\d+) in (\S+)", alert)] == expected
    job.stdin.write("go\n")
    gallery.outcome(job)


# Yama's rule, for kernels that lack it: only an ancestor may open a process's memory.
ONLY_ANCESTORS = """
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int parent_of(int pid) {
    char path[64];
    sprintf(path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    if (!file || fscanf(file, "%*d (%*[^)]) %*c %d", &pid) != 1)
        pid = 0;
    if (file)
        fclose(file);
    return pid;
}

int open(const char *path, int flags, int mode) {
    int pid, end = 0;
    if (sscanf(path, "/proc/%d/mem%n", &pid, &end) == 1 && end > 0) {
        while (pid > 0 && pid != getpid())
            pid = parent_of(pid);
        if (pid == 0)
            return fclose(fopen("refused", "w")), errno = EACCES, -1;
    }
    return syscall(SYS_openat, -100, path, flags, mode);
}
int open64(const char *, int, int) __attribute__((alias("open")));
"""


def test_the_stack_is_read_where_only_ancestors_may(gallery):
    rule = gallery.directory / "rule.so"
    compiler = ["cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", rule]
    subprocess.run(compiler, input=ONLY_ANCESTORS, text=True, check=True)
    gallery.env["LD_PRELOAD"] = str(rule)
    job, _ = begin(gallery, "sh", "-c", '"$@"; exit', "sh")
    assert "It is at job.py:10 (in wait)." in await_alert(gallery)
    assert (gallery.directory / "refused").exists()
    release(gallery, job)


def test_a_prompt_is_no_hang_but_a_wait_after_pythons_end_is(gallery):
    code = "import ctypes, gputime; [gputime.step() for _ in range(10)]; c = ctypes.CDLL(None)\n"
    code += "c.__cxa_atexit(c.pause, None, None)"
    job = gallery.begin(HANG_AFTER, sys.executable, "-i", "-c", code)
    outlast_the_wait(gallery)
    assert ALERT not in gallery.said()
    job.stdin.write("exit()\n")
    job.stdin.flush()
    assert "Stack of" not in await_alert(gallery)
    job.terminate()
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
        import os, time, torch
        from tiny import Trainer, make_tokens

        def slow_backend(graph, inputs):
            time.sleep({2 * WAIT})
            return graph

        trainer = Trainer()
        for step in range(20):
            trainer.step(make_tokens())
            if step == 10:
                torch.compile(lambda x: x + 1, backend=slow_backend)(torch.ones(1))
        os._exit(0)  # on a loaded machine, unloading the compiler takes longer than the wait
    """
    run = gallery.play(written(gallery, job), options=[HANG_AFTER])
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


def test_a_job_that_offers_no_stack_is_reported_without_one(gallery):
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
