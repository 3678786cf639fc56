"""Real tools that also hook imports, change PYTHONPATH or measure the code that runs."""

import json
import sys

import pytest

from hooked import bare, script, steps

TRAIN = """
import torch

model = torch.nn.Linear(3, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(4):
    model(torch.ones(3)).backward()
    optimizer.step()
"""

# Libraries look for a framework before they import it.
WITH_WANDB = """
import importlib.util
import wandb

wandb.init()
importlib.util.find_spec("torch")
"""


@pytest.fixture(autouse=True)
def without_python_path(machine):
    del machine.env["PYTHONPATH"]
    machine.env["CUDA_VISIBLE_DEVICES"] = ""


@pytest.mark.parametrize(
    ("launcher", "prelude"),
    [
        ([], WITH_WANDB),
        (["ddtrace-run"], "import sys; assert 'ddtrace' in sys.modules"),
        (["opentelemetry-instrument"], "import sys; assert 'opentelemetry.sdk' in sys.modules"),
        (["uv", "run", "--offline", "--no-project", "--python", sys.executable], ""),
    ],
    ids=["wandb", "ddtrace", "opentelemetry", "uv"],
)
def test_the_hooks_get_in(machine, launcher, prelude):
    run = machine.run(*launcher, "python", script(machine, "train.py", prelude + TRAIN))
    assert steps(run.summary) == (4, "optimizer")
    assert run.summary["hooks"] == {"status": "attached", "notices": []}


def test_a_job_under_uv_imports_gputime_without_installing_it(machine):
    assert bare(machine, "uv", "venv", "-q", "--offline", "--python", sys.executable) == ("", "")
    job = "import gputime\ngputime.step()\nprint(gputime.current().summary['id'])"
    uv = ["uv", "run", "--offline", "--no-project", script(machine, "job.py", job)]
    assert "No module named 'gputime'" in bare(machine, *uv)[1]
    run = machine.run(*uv)
    assert (run.stdout.strip(), run.summary["steps"]["count"]) == (run.summary["id"], 1)


@pytest.mark.parametrize("options", [["--env-file", ".env"], []], ids=["option", "variable"])
@pytest.mark.parametrize("starter", [[], ["python", "start.py"]], ids=["wrapper", "python"])
def test_uv_takes_python_path_from_its_env_file(machine, options, starter):
    script(machine, ".env", "PYTHONPATH=library\n")
    script(machine, "library/settings.py", "print('found')")
    script(machine, "start.py", "import subprocess, sys\nsubprocess.run(sys.argv[1:])")
    if not options:
        machine.env["UV_ENV_FILE"] = ".env"
    uv = ["uv", "run", "--offline", "--no-project", "--python", sys.executable, *options]
    assert machine.run(*starter, *uv, "python", "-c", "import settings").stdout == "found\n"


def coverage_report(machine):
    assert bare(machine, "coverage", "json", "--quiet", "--fail-under=100") == ("", "")
    return json.loads((machine.directory / "coverage.json").read_text())


def test_coverage_measures_only_the_job(machine):
    run = machine.run("coverage", "run", script(machine, "train.py", TRAIN))
    assert steps(run.summary) == (4, "optimizer")
    assert list(coverage_report(machine)["files"]) == ["train.py"]


def test_coverage_that_starts_before_the_hooks_counts_only_the_job(machine):
    """Its .pth file does that in the subprocesses of a measured program."""
    machine.env["COVERAGE_PROCESS_START"] = script(machine, "settings", "[run]\n")
    job = "import subprocess, sys\nsubprocess.run(['true'])\nprint('_gputime_probe' in sys.modules)"
    assert machine.run("python", script(machine, "job.py", job)).stdout == "True\n"
    del machine.env["COVERAGE_PROCESS_START"]
    totals = coverage_report(machine)["totals"]
    assert (totals["num_statements"], totals["covered_lines"]) == (3, 3)
