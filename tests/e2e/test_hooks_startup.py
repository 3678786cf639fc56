"""sitecustomize: it reaches every Python of the job, and leaves each as it would have been."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import PROGRAM, python
from hooked import HOOKS, bare, oldest_python, prepare

REPORT = """
import sys
module = sys.modules.get("sitecustomize")
print(sys.path, getattr(module, "__file__", None), getattr(sys, "customized", 0))
"""


def python_2():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = next(pyenv.glob("versions/2.7*/bin/python"), None)
    return found or pytest.skip("needs Python 2.7 from pyenv")


def customize(machine, code):
    directory = machine.directory / "site"
    directory.mkdir()
    (directory / "sitecustomize.py").write_text(code)
    machine.env.update(PYTHONPATH=str(directory), PYTHONDONTWRITEBYTECODE="1")


@pytest.mark.parametrize(
    "find_python", [lambda: sys.executable, oldest_python, python_2], ids=["new", "3.9", "2.7"]
)
@pytest.mark.parametrize(
    "own", [None, "import sys; sys.customized = 1", "1 / 0"], ids=["none", "working", "failing"]
)
def test_the_users_own_sitecustomize_runs_as_before(machine, find_python, own):
    if own:
        customize(machine, own)
    command = [find_python(), "-c", REPORT]
    run = machine.run("-q", *command)
    assert (run.stdout, run.stderr) == bare(machine, *command)
    assert run.stdout.rstrip(")\n").endswith("1") == ("customized" in (own or ""))


def test_a_second_installation_on_the_path_is_passed_over(machine):
    other = shutil.copytree(HOOKS, machine.directory / "other")
    customize(machine, "import sys; sys.customized = getattr(sys, 'customized', 0) + 1")
    expected = bare(machine, *python(REPORT))[0]
    machine.env["PYTHONPATH"] = f"{other}:{HOOKS}/:{machine.env['PYTHONPATH']}"
    run = machine.run("-q", PROGRAM, "-q", *python(REPORT))
    assert (run.stdout, run.stderr) == (expected, "")


def test_start_up_imports_almost_nothing(machine):
    job = python("import sys; print(*sys.modules)")
    added = set(machine.run(*job).stdout.split()) - set(bare(machine, *job)[0].split())
    ours = {f"_gputime_probe.{name}" for name in ("startup", "checkin", "children", "intercept")}
    assert added - {"__future__", "_posixsubprocess", "atexit"} == {"_gputime_probe", *ours}


def test_a_channel_path_that_leads_elsewhere_is_left_alone(machine):
    victim = machine.directory / "checkpoint"
    victim.write_bytes(b"weights")
    (machine.directory / "link").symlink_to(victim)
    machine.env.update(PYTHONPATH=str(HOOKS), GPUTIME_CHANNEL=f"link:{victim}::missing")
    assert bare(machine, *python("print('ran')")) == ("ran\n", "")
    assert victim.read_bytes() == b"weights"


def test_an_isolated_python_is_reported(machine):
    run = machine.run(sys.executable, "-I", "-c", "pass")
    assert run.summary["hooks"]["status"] == "not-attached"


def test_a_python_without_ctypes_is_reported(machine):
    (machine.directory / "jax.py").touch()
    run = machine.run("-q", *python("import sys; sys.modules['ctypes'] = None; import jax"))
    assert (run.summary["hooks"]["status"], run.stderr) == ("not-attached", "")


def test_looking_for_a_framework_or_failing_to_import_it_is_unchanged(machine):
    (machine.directory / "jax.py").write_text(
        "import warnings; warnings.warn('at the import', stacklevel=2); raise ImportError('no')"
    )
    job = python("""
        import importlib.util
        print(type(importlib.util.find_spec("torch").loader).__name__)
        import jax
    """)
    run = prepare(machine).run("-q", *job, status=1)
    assert (run.stdout, run.stderr) == bare(machine, *job)
    assert "<string>:4: UserWarning: at the import" in run.stderr
