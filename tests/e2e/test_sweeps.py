"""The runs of a sweep: list, tag, delete, latest~N, and compare with more than two."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from pytest import approx

from compared import cut_short, prose, trainer
from harness import BUILD, MIB, PROGRAM, ROOT, Machine, gpu_job, helper_of
from ranks import made_up_job, run_ranks
from report_page import PHONE, Chart, cut_off
from terminal import Terminal

pytestmark = pytest.mark.xdist_group("sweeps")

# In the order in which they run. A larger batch has a slower step and a higher peak.
BATCHES = [16, 8, 32]

# Its options are the only difference between the commands.
TRAIN = """
import json, os, sys
batch = int(sys.argv[2])
plan = {"phases": {"forward": [4000 + 100 * batch]}, "seconds": batch**2 / 8000}
os.execv(sys.executable, [*json.loads(os.environ["TRAINER"]), json.dumps(plan)])
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("sweep"))
    machine.env["PYTHONPATH"] = f"{BUILD / 'python'}:{machine.env['PYTHONPATH']}"
    python, *rest = trainer({})[:-1]
    machine.env["TRAINER"] = json.dumps([python, *rest])
    (machine.directory / "train.py").write_text(TRAIN)
    machine.call("--tag=sweep=other", "true")
    for batch in BATCHES:
        options = ["--batch-size", str(batch), "--lr=0.1", *(["--amp"] if batch == 32 else [])]
        machine.run("--tag=sweep=batch", f"--tag=batch={batch}", python, "train.py", *options)
    return machine


@pytest.fixture
def sweep(machine, recorded):
    shutil.copytree(recorded.store, machine.store)
    return machine


def batches(runs):
    return [run["tags"].get("batch") for run in runs]


def test_list_has_the_figures_of_show(sweep):
    for row in sweep.json("list", "--tag=sweep=batch"):
        summary = sweep.json("show", row["id"])
        assert row["peak_single_gpu_memory_bytes"] == summary["peak_single_gpu_memory_bytes"]
        assert row["median_step_s"] == approx(summary["steps"]["median_s"], rel=1e-4)
        assert row["samples_per_s"] == approx(summary["steps"]["samples_per_s"], rel=1e-4)
        busy = summary["gpus"][0]["utilization_mean_percent"]
        assert row["utilization_mean_percent"] == approx(busy, abs=0.02)
        assert row["tokens_per_s"] is None
    heading, other, first, *_ = map(prose, sweep.call("list").stdout.splitlines())
    assert heading == "id started time outcome GPU peak busy step samples/s tags command"
    assert "n/a n/a sweep=other true" in other
    assert re.search(r"6\.4 GiB .* ms .* sweep=batch batch=16 .* --batch-size 16 --lr=0.1$", first)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--tag sweep=batch", ["16", "8", "32"]),
        ("--tag sweep=batch --tag batch=8", ["8"]),
        ("--tag batch=3", []),
        ("-n 2", ["8", "32"]),
        ("--sort batch", ["8", "16", "32", None]),
        ("--sort -batch", ["32", "16", "8", None]),
        ("--sort -peak -n 2", ["32", "16"]),
    ],
)
def test_list_filters_sorts_and_limits(recorded, options, expected):
    assert batches(recorded.json("list", *options.split())) == expected


def test_list_sorts_by_speed(recorded):
    *steps, unknown = [row["median_step_s"] for row in recorded.json("list", "--sort=step")]
    assert (steps, unknown) == (sorted(steps), None)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("list --sort speed", 2, "--sort needs started, time, peak"),
        ("list -n 0", 2, "at least 1"),
        ("list -n 1 --delete-older-than 0s", 2, "do not choose what"),
        ("show latest~4", 1, "go back only to latest~3"),
        ("tag latest batch", 2, "write KEY=VALUE"),
        ("delete latest nothing", 1, "Nothing was deleted"),
        ("delete store", 1, "is a directory"),
        ("delete train.py", 1, "is not a recording"),
        ("compare latest latest --html a --markdown ./a", 2, "give each its own file"),
        ("compare --tag sweep=other", 1, "only one run has that tag"),
    ],
)
def test_refusals_change_nothing(recorded, arguments, status, message):
    before = recorded.json("list")
    result = recorded.call(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert recorded.json("list") == before


def test_list_keeps_tags_and_commands_on_a_narrow_terminal(recorded):
    terminal = Terminal([PROGRAM, "list"], recorded.env, columns=70)
    try:
        assert terminal.wait() == 0
        rows = [line for line in terminal.lines if line]
    finally:
        terminal.close()
    assert len(rows) == 1 + 2 * (1 + len(BATCHES))
    assert rows[0].endswith("samples/s")
    assert rows[-1].startswith("  sweep=batch batch=32 ")


def test_list_reads_a_recording_that_was_cut_short_once(machine):
    machine.store.mkdir()
    whole = machine.directory / "whole.gputime"
    subprocess.run([BUILD / "made_up_training", whole, "3600", "2"], check=True)
    path = cut_short(whole).rename(machine.store / "cut.gputime")
    [row] = machine.json("list")
    assert row["median_step_s"] == approx(machine.json("show")["steps"]["median_s"])

    # With its middle gone, only the cache still knows the figures.
    status, data = path.stat(), path.read_bytes()
    kept = len(data) // 10
    path.write_bytes(data[:kept] + bytes(len(data) - kept))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert machine.json("list") == [row]
    path.touch()
    assert machine.json("list")[0]["duration_s"] < row["duration_s"] / 2


def test_latest_counts_back_wherever_a_run_is_named(sweep):
    (sweep.directory / "latest").write_text("checkpoint-500")
    names = ["latest", "latest~1", "store/latest~2"]
    assert batches(sweep.json("show", name) for name in names) == ["32", "8", "16"]
    assert batches(sweep.json("compare", *names)["runs"]) == ["32", "8", "16"]
    wanted = sweep.json("show", "latest~1")["id"]
    assert wanted in sweep.call("report", "latest~1", "-o", "/dev/stdout").stdout
    tables = [sweep.call("export", "--format=csv", name).stdout for name in ("latest~1", wanted)]
    assert tables[0] == tables[1] != ""


def test_later_tags_travel_with_the_recording(sweep):
    before = sweep.json("show", "latest~1")
    result = sweep.call("tag", "latest~1", "batch=9", "sweep=", "api_key=hunter2hunter2")
    assert result.returncode == 0
    [row] = sweep.json("list", "--tag=batch=9")
    assert list(row["tags"]) == ["batch", "api_key"]
    copy = sweep.directory / "copy.gputime"
    shutil.copy(row["path"], copy)
    assert b"hunter2" not in copy.read_bytes()
    assert sweep.json("show", copy) == {**before, "tags": row["tags"]}
    assert sweep.json("show", "latest~1")["id"] == before["id"]


def test_a_running_job_can_be_tagged_but_not_deleted(machine):
    job = machine.start(PROGRAM, "-q", "cat", stdin=subprocess.PIPE)
    machine.latest_when(lambda summary: summary["running"], "the job")
    assert machine.call("tag", "latest", "note=early").returncode == 0
    refused = machine.call("delete", "latest")
    assert (refused.returncode, "is still running" in refused.stderr) == (1, True)
    job.communicate()
    summary = machine.json("show")
    assert (summary["tags"], summary["complete"]) == ({"note": "early"}, True)
    assert machine.call("delete", "latest").returncode == 0
    assert [path for path in machine.store.iterdir() if not path.name.startswith(".")] == []


def test_delete_looks_every_name_up_first(sweep):
    result = sweep.call("delete", "latest", "latest~1", "latest")
    assert (result.returncode, result.stdout.count("Deleted")) == (0, 2)
    assert batches(sweep.json("list")) == [None, "16"]


def test_a_job_of_ranks_is_tagged_and_deleted_whole(machine):
    run_ranks(machine, 2, "-o", "job.gputime", "true")
    assert machine.call("tag", "latest", "note=both").returncode == 0
    [row] = machine.json("list", "--tag=note=both")
    assert [machine.json("show", path)["tags"] for path in row["paths"]] == [{"note": "both"}] * 2
    assert "2 recordings" in machine.call("delete", "latest").stdout
    assert list(machine.directory.rglob("*.gputime")) == []


def test_a_name_that_fits_several_jobs_changes_none(machine):
    for step in 0, 1:
        run_ranks(machine, 2, "true", step=step)
    before = machine.json("list")
    for arguments in ["delete", "77"], ["delete", "store/77"], ["tag", "77", "a=b"]:
        result = machine.call(*arguments)
        assert (result.returncode, "any of 2 runs" in result.stderr) == (1, True)
    assert machine.json("list") == before
    assert machine.call("delete", "77.0").returncode == 0
    assert machine.json("list") == before[1:]


def test_a_copy_keeps_the_traces_and_tags_beside_it(machine):
    """Neither file is in the store, as after a download."""
    job = machine.start(PROGRAM, "-q", "cat", stdin=subprocess.PIPE)
    run_id = machine.latest_when(lambda summary: summary["running"], "the job")["id"]
    machine.call("tag", "latest", "note=early")
    job.communicate()
    folder = machine.store.rename(machine.directory / "download")
    [original] = folder.glob("*.gputime")
    trace = folder / f"{original.stem}.rank0.1.trace.json.gz"
    others = folder / "other.01234567.rank0.1.trace.json.gz"
    for path in trace, others:
        path.touch()
    copy = shutil.copy(original, folder / "copy.gputime")

    assert machine.call("tag", copy, "more=late").returncode == 0
    assert machine.call("delete", copy).returncode == 0
    assert trace.exists() and machine.json("show", original)["tags"]["note"] == "early"
    assert machine.call("delete", f"download/{run_id}").returncode == 0
    assert [path for path in folder.iterdir() if not path.name.startswith(".")] == [others]


def test_a_recording_of_format_1_changes_only_in_its_tags(machine):
    path = shutil.copy(ROOT / "tests/e2e/recordings/format-1-probes.gputime", machine.directory)
    before = machine.json("show", path)
    assert machine.call("tag", path, "note=old").returncode == 0
    assert machine.json("show", path) == {**before, "tags": {**before["tags"], "note": "old"}}


def test_a_run_without_a_start_is_named_undated(machine):
    (machine.directory / "log.csv").write_text("index, memory.used [MiB]\n0, 5 MiB\n0, 7 MiB\n")
    assert machine.call("import", "log.csv", "--row-interval=1").returncode == 0
    [row] = machine.json("list")
    assert (row["started_at"], row["path"]) == (
        None,
        f"{machine.store}/undated-{row['id'][:8]}.gputime",
    )
    assert "Deleted 1 run " in machine.call("list", "--delete-older-than=0s").stdout


def test_compare_says_what_differs(recorded):
    result = recorded.json("compare", "--tag=sweep=batch")
    assert result["runs"] == [recorded.json("show", f"latest~{back}") for back in (2, 1, 0)]
    assert result["settings"] == [
        {"source": "tags", "name": "batch", "values": ["16", "8", "32"]},
        {"source": "command", "name": "--batch-size", "values": ["16", "8", "32"]},
        {"source": "command", "name": "--amp", "values": [None, None, ""]},
    ]
    [row] = [row for row in result["differences"] if row["key"] == "ranks.peak_allocated_bytes"]
    assert [each["value"] / MIB for each in row["values"]] == [5600, 4800, 7200]
    assert [each["change_percent"] for each in row["values"]] == [0, -14.286, 28.571]

    text = recorded.call("compare", "--tag=sweep=batch").stdout
    assert "train.py ... --lr 0.1 ... · sweep=batch" in prose(text)
    assert f"C {result['runs'][2]['id'][:8]} batch=32 --batch-size 32 --amp" in prose(text)
    assert re.search(r"C +~?[\d.]+ +~?8\.0 GiB", text)
    assert max(map(len, text.splitlines())) <= 80


def test_gates_spare_only_a_baseline_that_was_named(recorded):
    def failed_runs(*runs):
        gates = [f"--fail-if=ranks.peak_allocated_bytes>{limit}" for limit in ("5GiB", "+10%")]
        result = recorded.call("compare", *runs, "--tag=sweep=batch", "--json", *gates)
        answer = json.loads(result.stdout)
        assert result.returncode == 3
        return [
            batches(answer["runs"][at] for at in gate["failed_runs"]) for gate in answer["gates"]
        ]

    assert failed_runs() == [["16", "32"], ["32"]]
    assert failed_runs("latest~2") == [["32"], ["32"]]
    assert failed_runs("latest~1") == [["16", "32"], ["16", "32"]]


def test_the_examples_of_the_help_work(sweep):
    shutil.copy(sweep.json("list")[2]["path"], sweep.directory / "main.gputime")
    shutil.copy(sweep.json("list")[2]["path"], sweep.directory / "new.gputime")
    table = (ROOT / "src/cli/help_table.h").read_text()
    examples = re.findall(r'"gputime ((?:show|list|compare|tag|delete)\b.*?)",', table)
    assert len(examples) >= 9
    for example in examples:
        result = sweep.call(*shlex.split(example))
        assert (result.returncode, bool(result.stdout)) == (0, True), (example, result.stderr)


def open_comparison(machine, open_page, *runs, **options):
    result = machine.call("compare", *runs, "--html=page.html")
    assert result.returncode == 0, result.stderr
    return open_page((machine.directory / "page.html").as_uri(), **options)


def labels(page, title):
    return Chart(page, title).card.locator(".key").all_text_contents()


def test_page_sorts_and_chooses_among_many_runs(recorded, open_page):
    page = open_comparison(recorded, open_page, *["latest~2"] * 7, "latest~1", "latest")
    runs = page.get_by_label("Runs", exact=True)
    assert "batch=32 --batch-size 32 --amp" in runs.locator("tbody tr").last.inner_text()
    assert labels(page, "GPU memory") == list("ABCDEFGH")
    page.get_by_label("Show B").uncheck()
    page.get_by_label("Show I").check()
    memory = Chart(page, "GPU memory")
    assert labels(page, "GPU memory") == list("ACDEFGHI")
    held = [cell for cell in memory.drawn("I") if cell[2] == 8200 * MIB]
    assert memory.has_ink((held[0][0] + held[-1][1]) / 2, 8200 * MIB, "orange")
    assert "I on GPU 0 (Simulated H100" in memory.card.evaluate(
        "(card) => card.chart.content.subject"
    )
    assert "7.0 GiB +28.6 %" in prose(page.get_by_label("Memory", exact=True).inner_text())
    for first in "HI":
        runs.get_by_role("button", name="GPU peak").click()
        assert runs.locator(".letter").first.inner_text() == first

    assert cut_off(page) == []
    page.set_viewport_size(PHONE["viewport"])
    assert cut_off(page) == []


def test_charts_agree_with_the_table_for_a_merged_job(recorded, open_page):
    job = made_up_job(recorded.directory / "job", nodes=2)
    page = open_comparison(recorded, open_page, "latest", job, **PHONE)
    assert cut_off(page) == []
    assert labels(page, "CPU") == ["A", "B"]

    def in_table(label):
        return page.locator(".figures tr", has_text=label).locator(".number").all_text_contents()

    for title, label in [
        ("GPU memory", "peak on one GPU"),
        ("Allocated", "peak allocated"),
        ("Host RAM", "peak host RAM"),
    ]:
        for name, expected in zip("AB", in_table(label)):
            highest = [each for each in labels(page, title) if each.endswith(name)][-1]
            assert Chart(page, title).figures(highest)[-1].lstrip("~≥") == expected.lstrip("~≥")
    watts = [Chart(page, "Power").figures("B")[2], in_table("mean power")[1]]
    charted, tabled = (float(text.strip("~ W")) for text in watts)
    assert charted == approx(tabled, rel=0.03)

    page.get_by_label("Run B").get_by_role("button", name="gpu-fault").click()
    summary = recorded.json("show", job)
    fault = next(each for each in summary["findings"] if each["id"] == "gpu-fault")
    start, end = Chart(page, "Power").range
    assert start < fault["time"] - summary["started_at"] < end < start + 20


def test_a_peak_between_two_readings_is_in_its_chart(machine, open_page):
    """The recorder is stopped during the peak of A, which only the kernel then tells."""
    code = "print(flush=True); input(); b'1' * 2**27; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    job = machine.start(PROGRAM, "-q", "-o", "a.gputime", sys.executable, "-c", code, **pipes)
    job.stdout.readline()
    recorder = helper_of(job.pid, "gputime-record")
    recorder.suspend()
    print(file=job.stdin, flush=True)
    job.stdout.readline()
    recorder.resume()
    job.communicate("\n")
    machine.run("-o", "b.gputime", *gpu_job("kept = b'1' * 2**25; time.sleep(0.3)"))
    page = open_comparison(machine, open_page, "a.gputime", "b.gputime")
    peak = machine.json("show", "a.gputime")["host"]["peak_memory_bytes"]
    tops = Chart(page, "Host RAM").card.evaluate(
        "({ chart: { plot } }) => plot.data.slice(2).map((values) => Math.max(...values))"
    )
    top_of = dict(zip(labels(page, "Host RAM"), tops))
    assert top_of["Peak of A"] == peak > top_of["B"] and top_of["A"] < peak / 2
    assert page.locator(".left-out").inner_text().startswith("Zero throughout: ")
    assert Chart(page, "Utilization").card.count() == 0


def test_a_chart_says_which_run_lacks_its_metric(recorded, open_page):
    page = open_comparison(recorded, open_page, "latest~3", "latest")
    assert labels(page, "Step time") == ["B"]
    assert "not measured in A" in Chart(page, "Step time").card.inner_text()
