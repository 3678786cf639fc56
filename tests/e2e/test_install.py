"""Installed by CMake. What pip installs is tested in tests/wheels."""

import subprocess

from harness import BUILD
from linking import CMAKE, check_that_c_and_cpp_find_the_library


def test_an_installation_can_be_moved(machine, tmp_path):
    subprocess.run([CMAKE, "--install", BUILD, "--prefix", tmp_path / "first"], check=True)
    check_that_c_and_cpp_find_the_library(machine, (tmp_path / "first").rename(tmp_path / "moved"))
