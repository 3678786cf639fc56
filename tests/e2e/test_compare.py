"""Two runs side by side: as text, as JSON, and in Chromium."""

import re

import pytest
from pytest import approx

from compared import cut_short, holder, prose, record_all, trainer
from harness import GIB, MIB, ROOT
from report_page import Chart

pytestmark = pytest.mark.xdist_group("compare")

MARKUP = "</script><img src=x onerror=alert(1)>\x1b[2J"


def other_card(sim):
    sim.set(driver_version="999.1")
    sim.set_gpu(0, name="Simulated A100", memory_total=40 * GIB, power_limit_w=400)
    sim.neighbour(0, GIB)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    before = trainer({"forward": [4000], "old": [4000]}, seconds=0.1, load=0.2)
    after = trainer({"forward": [6000], MARKUP: [6000]}, seconds=0.2, load=0.9)
    return record_all(
        tmp_path_factory.mktemp("compare"),
        {
            "a": (["--price=2", "--tag=batch=8", *before],),
            "b": (["--price=3", "--tag=batch=16", f"--tag=note={MARKUP}", *after],),
            "other": (holder(1024, "sys.exit(1)"), other_card),
            "two": (holder(1024, "hold(1, GIB); settle()"), None, 2),
            "spare": (holder(1024), None, 2),
        },
    )


def warnings(machine, *arguments):
    found = machine.json("compare", *arguments)["warnings"]
    return {warning["id"]: warning["message"] for warning in found}


def test_json_agrees_with_show_and_is_documented(machine, runs):
    result = machine.json("compare", runs["a"], runs["b"], "--fit=batch", "--fail-if=damaged")
    a, b = result["runs"]
    assert [a, b] == [machine.json("show", runs[name]) for name in "ab"]
    rows = {row.pop("key"): row for row in result["differences"]}
    exact = {"is_estimate": False, "is_lower_bound": False}
    assert rows["ranks.peak_allocated_bytes"] == {
        "a": 4000 * MIB,
        "b": 6000 * MIB,
        "change": 2000 * MIB,
        "change_percent": 50,
        "is_estimate": False,
        "a_is_lower_bound": False,
        "b_is_lower_bound": False,
        "values": [
            {"value": size * MIB, "change_percent": change, **exact}
            for size, change in [(4000, 0), (6000, 50)]
        ],
    }
    for key, read in {
        "steps.median_s": lambda run: run["steps"]["median_s"],
        "phases[forward].mean_s": lambda run: run["phases"][0]["total_s"] / 3,
        "gpus[used_by_job=true].power_mean_w": lambda run: run["gpus"][0]["power_mean_w"],
        "energy_j": lambda run: run["energy_j"],
        "cost": lambda run: run["cost"],
    }.items():
        assert (rows[key]["a"], rows[key]["b"]) == approx((read(a), read(b)), rel=1e-4)
    assert [rows["phases[old].mean_s"][key] for key in ("b", "change")] == [None, None]
    gates = [f"--fail-if={key}<0" for key, row in rows.items() if row["b"] is not None]
    assert machine.call("show", runs["b"], *gates).returncode == 0

    documentation = (ROOT / "docs/reference/compare.md").read_text()
    keys = [*result, *rows["cost"], *result["fit"], *result["gates"][0], *result["warnings"][0]]
    keys += [*result["settings"][0], *rows["cost"]["values"][0]]
    assert [key for key in keys if f"`{key}`" not in documentation] == []


def test_text(machine, runs):
    machine.env["LC_ALL"] = "C"
    text = machine.call("compare", runs["a"], runs["b"], "--fit=batch").stdout
    assert "peak on one GPU 4.9 GiB 6.8 GiB +40.0 %" in prose(text)
    assert re.search(r"old \d+ ms n/a n/a", prose(text))
    assert re.search(r"GPU busy ~?\d+ % ~?\d+ % ~?[+-][\d.]+ pp", prose(text))
    assert "steps 3 3 same" in prose(text)
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_warnings(machine, runs):
    assert list(warnings(machine, runs["a"], runs["b"])) == ["prices-differ"]
    assert warnings(machine, runs["a"], runs["b"], "--price=5") == {}
    assert warnings(machine, runs["a"], runs["spare"]) == {}
    assert list(warnings(machine, runs["a"], cut_short(runs["a"]))) == ["same-run", "incomplete"]
    assert "2 x Simulated H100 80GB in B" in warnings(machine, runs["a"], runs["two"]).popitem()[1]
    found = warnings(machine, runs["a"], runs["other"])
    assert list(found) == ["hardware-differs", "driver-differs", "run-failed", "gpu-shared"]
    assert found["hardware-differs"] == (
        "The hardware differs: Simulated H100 80GB in A, Simulated A100 in B; "
        "GPU memory 80.0 GiB in A, 40.0 GiB in B; power limit 700 W in A, 400 W in B."
    )
    text = machine.call("compare", runs["a"], runs["other"]).stdout
    assert f"! {found['hardware-differs']}" in prose(text)


def test_page_overlays_both_runs_offline(machine, runs, open_page):
    options = ["--html=both.html", "--fit=batch", "--fail-if=steps.median_s>+5%"]
    result = machine.call("compare", runs["a"], runs["b"], *options)
    assert result.returncode == 3
    url = (machine.directory / "both.html").as_uri()
    page = open_page(url)
    assert page.requests == [url]
    assert page.locator("img").count() == 0
    assert f"note={MARKUP}" in page.get_by_label("Run B").text_content()
    remarks = prose(page.get_by_label("Remarks").inner_text())
    assert "failed steps.median_s>+5% steps.median_s went from" in remarks
    assert re.search(r"The largest batch that fits 80.0 GiB is ~\d+ to \d+\.", remarks)[0] in prose(
        result.stdout
    )
    assert "peak on one GPU 4.9 GiB 6.8 GiB +40.0 %" in prose(page.locator(".topics").inner_text())

    memory = Chart(page, "GPU memory")
    for label, mebibytes, color in ("A", 5000, "blue"), ("B", 7000, "orange"):
        held = [cell for cell in memory.drawn(label) if cell[2] == mebibytes * MIB]
        assert memory.has_ink((held[0][0] + held[-1][1]) / 2, mebibytes * MIB, color)
    memory.drag(0.1, 0.5)
    assert Chart(page, "Utilization").range == approx([0.1, 0.5], abs=0.02)

    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_page_replaces_only_a_report(machine, runs):
    path = machine.directory / "notes.html"
    path.write_text("precious")
    result = machine.call("compare", runs["a"], runs["b"], "--html", path)
    assert (result.returncode, path.read_text()) == (1, "precious")
    assert "is not a gputime report" in result.stderr
    for _ in range(2):
        assert machine.call("compare", runs["a"], runs["b"], "--html=new.html").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "a recording to compare is missing"),
        ("a", 2, "a recording to compare is missing"),
        ("--tag sweep=none", 1, "no run has that tag"),
        ("a b --fit batch=32", 2, "the name of a tag"),
        ("a b", 1, "No such file"),
    ],
)
def test_bad_usage(machine, arguments, status, message):
    result = machine.call("compare", *arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
