import pytest
from console import Console
from desktop import Desktop, install


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed") / "Zoë's 程序")


@pytest.fixture
def desktop(tmp_path, program):
    desktop = Desktop(tmp_path, program)
    yield desktop
    desktop.close()


@pytest.fixture
def console(desktop):
    made = []

    def start(*arguments):
        made.append(Console([desktop.program, *arguments], desktop.env, desktop.directory))
        return made[-1]

    yield start
    for one in made:
        one.close()
