import venv

import pytest

from harness import Machine
from wheels import linux_wheel, pip_install


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.close()


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The scripts directory of an environment that has the x86-64 wheel and nothing else."""
    home = tmp_path_factory.mktemp("venv")
    venv.create(home, symlinks=True)
    pip_install(linux_wheel("x86_64"), python=home / "bin/python")
    return home / "bin"
