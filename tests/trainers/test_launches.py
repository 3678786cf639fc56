"""gputime, installed from a git URL, around real trainings. They use a GPU if there is one."""

import fcntl
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import trainings
from harness import RARE_GC, ROOT


def git(*arguments, cwd):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *author, *arguments], cwd=cwd, text=True)


def commit_working_tree(repository):
    """A clone of the checkout would miss the changes that are being tested."""
    names = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git("init", "-q", cwd=repository)
    git("add", "-A", cwd=repository)
    git("commit", "-q", "--no-gpg-sign", "-m", "The working tree", cwd=repository)


@pytest.fixture(scope="module")
def programs(tmp_path_factory, worker_id):
    """The bin folder of a new environment with gputime, which all of pytest's workers share."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent
    programs = base / "environment/bin"
    with (base / "environment.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not programs.exists():
            commit_working_tree(base / "repository")
            trainings.new_environment(programs.parent, RARE_GC)
            # Unoptimised, which takes a third of the time. The wheels' tests have the other kind.
            trainings.install(programs, "-Ccmake.build-type=None", f"git+file://{base}/repository")
    assert (programs / "gputime").exists(), "the installation failed in another worker"
    return programs


@pytest.fixture(scope="module")
def gpu():
    """The index of the GPU to use, or None."""
    listed = shutil.which("nvidia-smi") and subprocess.run(["nvidia-smi", "-L"]).returncode == 0
    return 0 if listed else None


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in trainings.NEEDS],
)
def run(request, programs, gpu, tmp_path_factory):
    name, directory = request.param, tmp_path_factory.mktemp(request.param)
    wrapped = trainings.train(name, programs, directory / "wrapped", gpu, "gputime")
    print(wrapped.printed_summary)
    alone = trainings.train(name, programs, directory / "alone", gpu)
    return SimpleNamespace(name=name, wrapped=wrapped, alone=alone)


def test_the_training_is_the_one_meant(run, gpu):
    accounts = run.wrapped.accounts
    assert len(accounts) == (2 if run.name == "zero2" and gpu is None else 1)
    assert all(bool(account["memory"]) == (gpu is not None) for account in accounts)
    if run.name == "finetune":
        assert accounts[0]["model"] == "distilbert/distilgpt2"
        assert list(run.wrapped.directory.glob("wandb/offline-run-*/*.wandb"))


def test_status_ranks_and_hooks(run):
    trainings.check_the_run(run.wrapped)


def test_steps_and_their_time(run):
    trainings.check_steps(run.wrapped)


def test_memory_is_pytorchs_own_or_absent(run):
    trainings.check_memory(run.wrapped)


def test_losses_are_those_without_gputime(run):
    trainings.check_losses(run.wrapped, run.alone)
