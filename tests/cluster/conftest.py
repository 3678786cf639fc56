import functools

import pytest

from harness import wait_until
from nodes import Cluster, Nodes
from slurm import TRACKINGS, start_slurm


@pytest.fixture(scope="session")
def nodes(tmp_path_factory):
    nodes = Nodes(tmp_path_factory.mktemp("n"))
    yield nodes
    nodes.close()


@pytest.fixture
def cluster(tmp_path, nodes):
    cluster = Cluster(tmp_path, nodes)
    yield cluster
    cluster.close()


@pytest.fixture(scope="session")
def slurm_with(nodes):
    return functools.cache(functools.partial(start_slurm, nodes))


@pytest.fixture
def slurm(request, cluster, slurm_with):
    """The cluster with Slurm on it. A test may choose one of TRACKINGS as its parameter."""
    cluster.env.update(slurm_with(getattr(request, "param", TRACKINGS[0])))
    yield cluster
    cluster.do("scancel", "--user=root")
    wait_until(lambda: not cluster.do("squeue", "--noheader").stdout, "an empty queue", 60)
