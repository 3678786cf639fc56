"""The shape of the source, as docs/development.md describes it."""

import re
from graphlib import TopologicalSorter
from itertools import combinations

import metric_reference
from harness import ROOT


def folders_included_from(directory):
    """Each with one file that includes from it."""
    return {
        folder: str(path.relative_to(ROOT))
        for path in directory.rglob("*.[ch]")
        for folder in re.findall(r'^#\s*include "([^/"]+)/', path.read_text(), re.MULTILINE)
        if folder != directory.name
    }


def test_includes_run_one_way_down_the_map():
    uses = {path.name: folders_included_from(path) for path in (ROOT / "src").iterdir()}
    order = re.findall(
        r"^\| `(?!src)(\w+)/` \|", (ROOT / "docs/development.md").read_text(), re.MULTILINE
    )
    assert (order[0], order[-1]) == ("cli", "base")
    upwards = {uses[low][high]: high for high, low in combinations(order, 2) if high in uses[low]}
    assert upwards == {}
    assert set(TopologicalSorter(uses).static_order()) == set(uses)


def test_the_metric_reference_is_the_tables():
    written = metric_reference.PAGE.read_text()
    assert written == metric_reference.generated(), "run python tests/e2e/metric_reference.py"
