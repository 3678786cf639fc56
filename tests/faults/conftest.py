import pytest

pytest.register_assert_rewrite("trial")

from trial import Site, side_by_side  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="the full counts")
    parser.addoption("--seed", type=int, default=1, help="for the moments of the kills")


@pytest.fixture
def is_soak(request):
    return request.config.getoption("--soak")


@pytest.fixture
def machine(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def each(tmp_path):
    """`each(trial, cases)` calls `trial(machine, *case)` for every case, many at a time."""
    return lambda trial, cases, at_once=16: side_by_side(tmp_path, trial, cases, at_once)
