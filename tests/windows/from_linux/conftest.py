import pytest

from harness import Machine
from pushing import endpoint  # noqa: F401


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.close()
