"""The account of a whole run in the comparison, the fit, the report and the live views."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pytest import approx

from compared import prose
from harness import PROGRAM, python
from hooked import prepare, script, shared_machine
from ranks import start_ranks
from report_page import PHONE, Chart, cut_off, report_of, table, tile
from serving import serve
from terminal import DOWN, Terminal

pytestmark = pytest.mark.xdist_group("account-views")

TRAIN = """
    import sys, time, gpusim, torchsim, torch

    MIB, batch = 2**20, int(sys.argv[2])

    class Model(torch.nn.Linear):
        def forward(self, input_ids):
            kept = torchsim.Block(len(input_ids) * 100 * MIB), "<img src=x>"
            time.sleep(0.03)
            return super().forward(torch.ones(1))

    def loader(count):
        return torch.utils.data.DataLoader([{"input_ids": torch.ones(5)}] * count * batch, batch)

    model = Model(1, 1)
    optimizer = torch.optim.SGD(model.parameters())
    gpusim.hold(0, (batch * 100 + 500) * MIB), gpusim.load(0, 0.8, 0.01)
    for inputs in loader(70):
        model(**inputs).backward()
        optimizer.step()
    with torch.no_grad():
        for inputs in loader(20):
            model.eval()(**inputs)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        script(machine, "train.py", TRAIN)
        line = '"$0" -c "import time; time.sleep(1)"; "$0" train.py --size $1; exit'
        summaries = [
            machine.run("-o", f"{size}.gputime", "sh", "-c", line, sys.executable, size).summary
            for size in ("8", "16")
        ]
        yield SimpleNamespace(machine=machine, small=summaries[0], large=summaries[1])


def test_the_comparison_leads_with_throughput(runs):
    both = ("compare", "8.gputime", "16.gputime")
    first = runs.machine.json(*both)["differences"][0]
    assert (first["key"], first["change_percent"]) == ("steps.samples_per_s", approx(100, abs=40))
    text = prose(runs.machine.call(*both).stdout)
    assert "A B change throughput samples a second" in text
    assert "batch size 8 16 +100 %" in text and "GPU busy in training" in text
    assert " evaluation " in text and " compilation " not in text
    gate = runs.machine.call(*both, "--fail-if", "steps.tokens_per_s<-10%")
    assert gate.returncode == 0


@pytest.mark.parametrize(
    ("option", "source"),
    [(["--fit"], "batches"), (["--fit", "batch"], "batches"), (["--fit", "size"], "commands")],
)
def test_a_fit_needs_no_tag(runs, option, source):
    fit = runs.machine.json("compare", "8.gputime", "16.gputime", *option)["fit"]
    assert (fit["source"], fit["per_unit_bytes"]) == (source, 100 * 2**20)
    assert fit["largest_high"] == (80 * 1024 - 500) // 100


@pytest.mark.parametrize(
    ("a", "b", "source"),
    [
        ("--size=16 -o run16", "--size=32 -o run32", "commands"),
        ("--size 16 --lr 0.1", "--size 32 --lr 0.2", None),
        ("--size 16", "--size 32 --fast", None),
        ("--size 16", "--size 16", None),
    ],
)
def test_only_one_number_may_differ(machine, a, b, source):
    for name, words in (("a", a), ("b", b)):
        machine.run("-o", f"{name}.gputime", "true", *words.split())
    fit = json.loads(machine.call("compare", "a.gputime", "b.gputime", "--fit", "--json").stdout)[
        "fit"
    ]
    assert (fit["source"], fit["refusal"]) == (source, "no-memory" if source else "tag-missing")
    assert fit["tag"] == ("--size" if source else "batch")


def test_the_report(runs, open_page):
    runs.machine.call("report", "16.gputime", "-o", "report.html")
    page = open_page((runs.machine.directory / "report.html").as_uri())
    parts = tile(page, "Where the time went").locator("li").all_text_contents()
    assert [each.split()[0] for each in parts] == ["Start-up", "Training", "Evaluation", "Other"]
    assert f"Training {runs.large['loop']['duration_s']:.1f} s" in parts[1]
    busy = runs.large["loop"]["utilization_mean_percent"]
    assert f"{busy:.0f} % during the steps" in prose(tile(page, "GPU utilization").inner_text())
    assert "tokens/s" in tile(page, "Step time").inner_text()
    stages = table(page, "Stages")
    assert [(each["Set the peak"], each["Steps"]) for each in stages] == [
        ("no", "n/a"),
        ("yes", "70"),
    ]
    (holder,) = table(page, "Lines that hold the peak")
    assert (holder["Held"], holder["Line"]) == ("1.6 GiB", "train.py:7")
    assert holder["Source"].endswith('"<img src=x>"')
    # The allocator is read only once PyTorch is there, and its one peak lasts an instant.
    memory = Chart(page, "GPU memory")
    assert re.search(r"Reserved\s+read for only \d+ % of this time", memory.card.inner_text())
    at_peak = [end - start for start, end, value in memory.drawn("Allocated") if value]
    assert 0 < sum(at_peak) < runs.large["loop"]["duration_s"] / 2


def test_the_report_fits_a_phone(runs, open_page):
    page = open_page(report_of(runs.machine, "16.gputime").as_uri(), **PHONE)
    assert cut_off(page) == []
    assert table(page, "Stages")[0]["Command"].endswith("-c 'import time; time.sleep(1)'")


def test_a_redacted_report_has_the_holders_without_their_source(runs, open_page):
    path = report_of(runs.machine, "16.gputime", "--redact")
    assert [text for text in ("train.py", "torchsim", "--size") if text in path.read_text()] == []
    (holder,) = table(open_page(path.as_uri()), "Lines that hold the peak")
    assert holder == {"Held": "1.6 GiB", "Line": "file-1:7", "Function": "function-1"}


def test_the_dashboard(runs, open_page):
    account = open_page(serve(runs.machine, "16.gputime").url).locator(".account")
    expect(account).to_contain_text("stage 2 set the peak", timeout=30_000)
    for words in ("start-up ", "% busy), evaluation ", " tokens/s", "1.6 GiB from train.py:7"):
        expect(account).to_contain_text(words)


def test_top(runs):
    machine = runs.machine
    command = [PROGRAM, "-q", sys.executable, "-i", "train.py", "--size", "8"]
    job = machine.start(*command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    terminal = Terminal([PROGRAM, "top"], machine.env, 120, 40)
    terminal.until("└ allocated|stepping", 300)
    terminal.type(f"{DOWN}{DOWN}\r", "Allocator")
    terminal.until(r"Time +start-up .* evaluation (.*\n)+Throughput .* tokens/s", 300)
    terminal.until("At the peak +800 MiB from train.py:7")
    terminal.close()
    job.communicate("")


def test_a_merged_job_has_its_first_failure_and_everyones_samples(machine):
    code = """
        import os, time, gputime
        rank = int(os.environ["SLURM_PROCID"])
        for _ in range(10):
            time.sleep(0.02)
            gputime.step(4)
        while rank == 0 and not os.path.exists("failed"):
            time.sleep(0.01)
        time.sleep(1 - rank)
        open("failed", "w")
        raise (ValueError if rank else OSError)("it failed")
    """
    for rank in start_ranks(prepare(machine), 2, *python(code)):
        rank.communicate(timeout=60)
    summary = machine.json("show")
    assert summary["launch"]["merged"] and summary["steps"]["samples"] == 80
    assert (summary["exception"]["type"], summary["exception"]["rank"]) == ("ValueError", 1)
    (finding,) = summary["findings"]
    assert (finding["id"], finding["rank"]) == ("exception", 1)
    parts = [value for key, value in summary["loop"].items() if key.endswith("_s") and value]
    assert sum(parts) == approx(summary["duration_s"], abs=0.001)
