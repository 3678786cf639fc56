"""An uncaught exception is recorded, also where a pipe hides the exit status."""

import re
import socket
import sys

import pytest

from harness import python
from hooked import bare, notices, prepare, script

CRASH = "import gputime\ngputime.step()\nraise ValueError('a secret')"


@pytest.mark.parametrize("words", ["./train.py", "-m train"])
def test_a_crash_behind_a_pipe_fails_a_gate(machine, words):
    script(prepare(machine), "train.py", CRASH)
    run = machine.run("sh", "-c", f'"$0" {words} | cat', sys.executable)
    assert re.fullmatch(
        rf"python {words.removeprefix('./')} \(PID \d+\) ended with an uncaught ValueError\.",
        notices(run)["uncaught-exception"],
    )
    gate = machine.call("show", "--fail-if", "duration_s>1000")
    assert gate.returncode != 0
    assert "uncaught exception" in " ".join((gate.stdout + gate.stderr).split())


@pytest.mark.parametrize(
    "words", [["-i", "train.py"], ["-m", "pytest", "test_it.py"]], ids=["prompt", "pytest"]
)
def test_an_error_that_did_not_end_the_process_is_no_crash(machine, words):
    script(prepare(machine), "train.py", CRASH)
    script(machine, "test_it.py", "import pytest\n@pytest.mark.xfail\ndef test(): import train")
    machine.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    run = machine.run(sys.executable, *words)
    assert (run.summary["steps"]["count"], notices(run)) == (1, {})


def finding_of(run):
    (finding,) = run.summary["findings"]
    assert finding["id"] == "exception"
    return finding


def test_type_message_and_line_with_the_jobs_own_hook_and_output_untouched(machine):
    job = """
        import sys, gputime
        def hook(*error):
            print("the job's hook", sys.excepthook is hook, file=sys.stderr)
            sys.__excepthook__(*error)
        def load():
            raise KeyError("no such column; --api-key " + "s3cr3t".upper())
        print(sys.excepthook is sys.__excepthook__)
        sys.excepthook = hook
        gputime.mark()
        load()
    """
    path = script(prepare(machine), "train.py", job)
    run = machine.run("-q", sys.executable, path, status=1)
    assert (run.stdout, run.stderr) == bare(machine, sys.executable, path)
    found = run.summary["exception"]
    assert (found["type"], found["file"], found["line"]) == ("KeyError", path, 6)
    assert found["message"].startswith("'no such column; --api-key ***")
    assert found["stack"].index("in <module>") < found["stack"].index("in load")
    assert (found["rank"], finding_of(run)["severity"]) == (0, "error")
    assert "at train.py:6 (in load): 'no such column" in finding_of(run)["message"]
    assert all(b"S3CR3T" not in each.read_bytes() for each in machine.store.rglob("*.gputime"))
    assert machine.call("show", "--fail-if", "exception.type=KeyError").returncode == 3
    machine.run("true")
    assert machine.call("show", "--fail-if", "exception.type=KeyError").returncode == 0


@pytest.mark.parametrize(
    ("code", "kind", "line"),
    [("pass\nimport no_such_module", "ModuleNotFoundError", 2), ("x = (", "SyntaxError", 1)],
)
def test_a_python_that_dies_before_any_framework(machine, code, kind, line):
    run = machine.run(sys.executable, script(machine, "train.py", code), status=1)
    assert (run.summary["exception"]["type"], run.summary["exception"]["line"]) == (kind, line)


@pytest.mark.parametrize(
    ("code", "status"),
    [("sys.exit(2)", 2), ("raise KeyboardInterrupt", -2), ("pass", 0)],
)
def test_other_ends_are_no_exception(machine, code, status):
    run = prepare(machine).run(
        *python(f"import sys, gputime; gputime.mark(); {code}"), status=status
    )
    assert (run.summary["exception"], run.summary["findings"]) == (None, [])


@pytest.mark.parametrize("start", ["pass", "import torchsim; held = torchsim.Block(2**20)"])
def test_ctrl_c_still_ends_python_by_its_signal(machine, start):
    path = script(prepare(machine), "train.py", f"{start}\nraise KeyboardInterrupt")
    run = machine.run(sys.executable, path, status=-2)
    assert [len(rank["peak_holders"]) for rank in run.summary["ranks"]] == [1] * (start != "pass")


def test_a_scripts_trial_of_an_import_is_no_failure(machine):
    run = prepare(machine).run(
        "sh", "-c", '"$0" -c "import no_such_module" || true', sys.executable
    )
    assert (run.summary["exception"], run.summary["findings"], notices(run)) == (None, [], {})


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("CUDA error: an illegal memory access was encountered", "CUDA_LAUNCH_BLOCKING=1"),
        ("CUDA error: no kernel image is available for execution", "this GPU's architecture"),
        ("CUDA error: invalid device ordinal", "CUDA_VISIBLE_DEVICES"),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", "workspace"),
        ("NCCL error\\nncclInvalidUsage\\nDuplicate GPU detected : rank 1", "the same GPU"),
        ("NCCL error: unhandled system error\\nncclSystemError: System call", "/dev/shm"),
        ("NCCL error: remote process exited\\nncclRemoteError", "Another rank ended"),
        ("the server said: Connection reset by peer", "has the traceback"),
    ],
)
def test_common_errors_are_explained(machine, message, words):
    run = machine.run(*python(f"raise RuntimeError('{message}')"), status=1)
    assert words in finding_of(run)["advice"]


def test_an_error_in_a_loaders_worker_has_the_workers_line(machine):
    job = """
        import torch
        def collate(samples):
            return 1 / 0
        list(torch.utils.data.DataLoader([1], collate_fn=collate, num_workers=1))
    """
    run = machine.run(sys.executable, script(prepare(machine), "train.py", job), status=1)
    found = run.summary["exception"]
    assert [found[key] for key in ("type", "message", "line")] == [
        "ZeroDivisionError",
        "division by zero",
        3,
    ]


def test_under_torchrun_it_is_the_first_rank_to_fail(machine):
    job = """
        import time, torch
        from torch import distributed
        distributed.init_process_group("gloo")
        try:
            distributed.barrier()
            if distributed.get_rank() == 1:
                raise ValueError("a bad sample")
            distributed.all_reduce(torch.ones(1))
        finally:
            is_last = distributed.get_rank() == 1
            distributed.destroy_process_group()
            time.sleep(0.02 * is_last)
    """
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    loopback = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback]
    run = machine.run(*torchrun, script(prepare(machine), "train.py", job), status=1)
    assert [run.summary["exception"][key] for key in ("type", "rank", "line")] == [
        "ValueError",
        1,
        7,
    ]
    assert "ValueError on rank 1" in finding_of(run)["message"]


def test_spawn_names_the_rank_and_an_earlier_programs_error_is_not_the_cause(machine):
    job = """
        import torch.multiprocessing

        def work(rank):
            if rank == 1:
                raise ValueError("a bad sample")

        if __name__ == "__main__":
            torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
    """
    line = '"$0" -c "import torch, no_such_module"; "$0" "$1"'
    path = script(prepare(machine), "train.py", job)
    run = machine.run("sh", "-c", line, sys.executable, path, status=1)
    assert [run.summary["exception"][key] for key in ("type", "rank")] == ["ValueError", 1]
