"""Installed by CMake. What pip installs is tested in tests/wheels."""

import shutil
import subprocess

from harness import BUILD, PROGRAM
from linking import CMAKE, check_that_c_and_cpp_find_the_library


def test_an_installation_can_be_moved(machine, tmp_path):
    subprocess.run([CMAKE, "--install", BUILD, "--prefix", tmp_path / "first"], check=True)
    check_that_c_and_cpp_find_the_library(machine, (tmp_path / "first").rename(tmp_path / "moved"))


def test_the_hooks_are_two_levels_up_only_in_pips_user_layout_for_windows(machine, tmp_path):
    shutil.copytree(BUILD / "lib/gputime", tmp_path / "lib/gputime")
    (tmp_path / "Python311/Scripts").mkdir(parents=True)
    command = [shutil.copy(PROGRAM, tmp_path / "Python311/Scripts"), "-q", "printenv", "PYTHONPATH"]

    def first_on_the_path():
        return subprocess.check_output(command, env=machine.env, text=True).strip().split(":")[0]

    assert first_on_the_path() != str(tmp_path / "lib/gputime")
    shutil.copytree(BUILD / "python", tmp_path / "Python311/site-packages")
    assert first_on_the_path() == str(tmp_path / "lib/gputime")
