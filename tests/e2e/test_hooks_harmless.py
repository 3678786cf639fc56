"""A job cannot tell that the hooks are there, on the newest Python and PyTorch or on old ones."""

import json
import subprocess
import sys

import pytest

from harness import MIB, python
from hooked import JOBS, counts, notices, oldest_python, prepare, steps


@pytest.mark.parametrize("find_python", [lambda: sys.executable, oldest_python], ids=["new", "3.9"])
def test_the_job_sees_no_difference(machine, find_python):
    command = [find_python(), JOBS / "harmless.py"]
    prepare(machine, with_usual_gc=True)
    bare = machine.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    run = machine.run("-q", *command)
    output, errors = bare.communicate()
    assert bare.returncode == 0, errors
    seen = json.loads(run.stdout)
    assert seen == json.loads(output)
    assert len(run.stderr.splitlines()) == len(errors.splitlines())

    assert (steps(run.summary), notices(run)) == ((33, "optimizer"), {})
    assert len(seen["compiled_model"]["graphs"]) == 1
    # One for each function, and one more for the break that the job asks for.
    assert len(seen["manual_calls"]["graphs"]) == 4
    assert seen["warning"]["result"][0][0].endswith("harmless.py")
    assert seen["cuda"] is False


def test_recordings_that_begin_late_repeat_and_nest(machine):
    job = prepare(machine).start(sys.executable, JOBS / "late.py", stdout=subprocess.PIPE)
    seen = json.loads(job.communicate()[0])
    first, outer, inner = seen["summaries"]
    assert seen["graphs"] == 1
    assert [steps(each) for each in (first, outer, inner)] == [(n, "optimizer") for n in (2, 5, 3)]
    assert counts(inner) == {"backward": 3, "optimizer": 3, "spike": 3}

    def peak(summary):
        is_estimate = "ranks[0].peak_allocated_bytes" in summary["estimated"]
        rank = summary["ranks"][0]
        return rank["peak_allocated_bytes"] / MIB, rank["peak_phase"], is_estimate

    assert peak(first) == (11, "spike", False)
    assert peak(outer) == (71, "spike", False)
    assert peak(inner) == (21, "spike", False)


def test_pickles_load_where_there_are_no_hooks(machine):
    """Ray and Dask send a script's own functions and classes by value."""
    prepare(machine).run(
        *python("""
        import cloudpickle, gputime, torch
        class Own(torch.optim.SGD):
            def step(self): return "stepped"
        Own([torch.zeros(1)], lr=1)
        double = gputime.phase("double")(lambda x: gputime.mark() or 2 * x)
        open("sent", "wb").write(cloudpickle.dumps((Own, double, gputime.mark, gputime.step)))
    """)
    )
    code = """
        import pickle, torch
        Own, double, mark, step = pickle.load(open("sent", "rb"))
        print(Own([torch.zeros(1)], lr=1).step(), double(2), mark(), step())
    """
    receiver = machine.start(*python(code), stdout=subprocess.PIPE)
    assert receiver.communicate()[0] == "stepped 4 None None\n"
