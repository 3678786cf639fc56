"""--fail-if on `run`, --markdown, and the workflow in examples/."""

import os
import re
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from compared import prose, trainer
from harness import BUILD, PROGRAM, ROOT, helper_of, python, wait_until
from ranks import start_ranks

FAILS, PASSES = "--fail-if=duration_s>0", "--fail-if=duration_s>1h"
OUR_TAGS = {"h3", "p", "ul", "li", "strong", "code", "pre", "details", "summary"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}

MARKUP = [
    "<img src=x onerror=alert(1)>",
    "</details><!--",
    "a|b \\| c",
    "`` `[x](http://h)",
    "`@someone` #1 `",
    "![i](j) **b** _i_ ~~s~~",
    "&lt; :smile: www.example.com $x$",
    "```\n# heading\n\n[//]: # (end of gputime)",
]


class Rendered(HTMLParser):
    """As GitHub's dialect reads it. `outside` is the text in which it looks for links and names."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.open, self.text, self.outside, self.rows = set(), [], "", "", []
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
        assert self.open == []

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        self.open.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data
        self.outside += "" if "code" in self.open else data
        if {"td", "th"} & set(self.open):
            self.rows[-1][-1] += data


def rendered(path):
    return Rendered(path.read_text())


@pytest.fixture
def hooked(machine):
    machine.env["PYTHONPATH"] = f"{BUILD / 'python'}:{machine.env['PYTHONPATH']}"
    return machine


@pytest.mark.parametrize(
    ("gate", "script", "status", "verdict"),
    [
        (PASSES, "true", 0, "Passed duration_s>1h"),
        (FAILS, "true", 3, "Failed duration_s>0: duration_s is"),
        (FAILS, "exit 7", 7, "exit 7"),
        (PASSES, "exit 7", 7, "Failed duration_s>1h"),
        (FAILS, "kill -TERM $$", -signal.SIGTERM, "SIGTERM"),
        ("-q", "exit 7", 7, "exit 7"),
        (PASSES, 'until rm "$GPUTIME_DIR"/*; do sleep 0.01; done', 3, "left no recording"),
    ],
)
def test_the_jobs_failure_comes_before_a_gates(machine, gate, script, status, verdict):
    result = machine.call(gate, "--markdown=out.md", "sh", "-c", f"echo output; {script}")
    assert (result.returncode, result.stdout) == (status, "output\n"), result.stderr
    assert verdict in prose(rendered(machine.directory / "out.md").text)
    assert ("gate 'duration_s>0' failed" in result.stderr) == (gate == FAILS)


def test_a_command_that_cannot_start_leaves_no_old_result(machine):
    machine.call(PASSES, "--markdown=out.md", "true")
    assert machine.call(PASSES, "--markdown=out.md", "./missing").returncode == 127
    assert "Passed" not in (machine.directory / "out.md").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fail-if=duration>1", "did you mean duration_s?"),
        ("--fail-if=duration_s>+5%", "compare"),
        (f"{FAILS} --exec", "leave out --exec"),
        (f"{FAILS} -o /dev/null", "-o must name a file"),
        ("--markdown train.py", "stays as it is"),
        ("--markdown missing/out.md", "cannot write the Markdown"),
        ("--markdown .", "is a directory"),
        ("--markdown out --summary ./out", "also named for other output"),
    ],
)
def test_mistakes_are_refused_before_the_job_starts(machine, options, message):
    script = machine.directory / "train.py"
    script.write_text("precious")
    result = machine.call(*options.split(), "echo", "started")
    assert (result.returncode, result.stdout, script.read_text()) == (125, "", "precious")
    assert message in result.stderr


def test_only_an_earlier_result_is_replaced(machine):
    own, notes, summary = (machine.directory / name for name in ("own", "notes.md", "step"))
    notes.write_text("| a |\n|---|\n| mine |")
    summary.touch()
    machine.env["GITHUB_STEP_SUMMARY"] = str(summary)
    machine.call("true")
    for path, sections in (own, 1), (notes, 2), (summary, 2):
        for _ in range(2):
            assert machine.call("show", "--markdown", path).returncode == 0
        assert rendered(path).text.count("gputime: true") == 2 * sections
        assert "[//]" not in rendered(path).text
    assert rendered(notes).rows[:3] == [["a"], ["mine"], rendered(own).rows[0]]
    assert own.read_text() in machine.call("show", "--markdown=/dev/stdout").stdout


def test_the_last_rank_judges_the_whole_job(machine):
    wait = 'test "$SLURM_PROCID" = 0 || until test -e go; do sleep 0.01; done'
    first, last = start_ranks(machine, 2, FAILS, "--markdown=out.md", "sh", "-c", wait)
    first.communicate(timeout=60)
    assert (first.returncode, (machine.directory / "out.md").exists()) == (0, False)
    (machine.directory / "go").touch()
    last.communicate(timeout=60)
    assert last.returncode == 3
    assert rendered(machine.directory / "out.md").text.count("Failed duration_s>0") == 1


def test_a_rank_without_its_recorder_fails_the_gates_itself(machine):
    wait = 'echo; until test -e "go$SLURM_PROCID"; do sleep 0.01; done'
    first, last = start_ranks(machine, 2, PASSES, "sh", "-c", wait)
    wait_until(lambda: len(list(machine.store.glob("*.gputime"))) == 2, "both recordings")
    first.stdout.readline()
    helper_of(first.pid, "gputime-record").kill()
    for rank, process in enumerate([first, last]):
        (machine.directory / f"go{rank}").touch()
        _, said = process.communicate(timeout=60)
        assert (process.returncode, "has no end" in said) == (3, True), said


@pytest.mark.parametrize(("fate", "message"), [("kill", "has no end"), ("suspend", "interrupted")])
def test_no_gate_passes_without_the_recorder(machine, fate, message):
    """The wait for a recorder that is stuck can be interrupted."""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    job = machine.start(PROGRAM, "-q", PASSES, "cat", **pipes)
    machine.latest_when(lambda summary: summary["running"], "the job")
    recorder = helper_of(job.pid, "gputime-record")
    getattr(recorder, fate)()
    job.stdin.close()
    said = job.stderr.readline()
    if fate == "suspend":
        job.send_signal(signal.SIGINT)
        job.wait(timeout=30)
        recorder.resume()
    said += job.stderr.read()
    assert (job.wait(), message in said) == (3, True), said


def test_users_text_stays_text(hooked):
    code = """
        import sys, gputime
        for name in sys.argv[1:]:
            with gputime.phase(name):
                gputime.step()
        raise ValueError(" ".join(sys.argv[1:]))
    """
    (hooked.directory / "job.py").write_text(python(code)[-1])
    tags = [f"--tag=t{at}={text}" for at, text in enumerate(MARKUP)]
    gates = [f"--fail-if=tags.t{at}!=`x` {MARKUP[0]}" for at in range(len(MARKUP))]
    hooked.call(*tags, *gates, "--markdown=run.md", sys.executable, "job.py", *MARKUP)
    hooked.call("true")
    hooked.call("compare", "latest", "latest~1", *gates, "--markdown=two.md")
    hooked.call("compare", "latest", "latest~1", "latest", "--fit=t0", "--markdown=three.md")
    for name in "run", "two", "three":
        page = rendered(hooked.directory / f"{name}.md")
        assert page.tags <= OUR_TAGS
        assert not re.search(r"@|#\d|http|www\.|:smile:|\$", page.outside)
        assert [
            text for text in MARKUP[:-1] if text.replace("`", "") not in page.text.replace("`", "")
        ] == []
        if name != "run":
            assert set(MARKUP[:3]) <= {row[1] for row in page.rows}


def write_trainer(machine, mebibytes):
    _, *arguments = trainer({"forward": [mebibytes]})
    code = f"import os, sys\nos.execv(sys.executable, [sys.executable, *{arguments!r}])"
    (machine.directory / "train.py").write_text(code)


def test_the_workflow_compares_with_mains_recording(hooked):
    """The workspace stands in for the cache. `make lint-workflow` checks the other steps."""
    [job] = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())["jobs"].values()
    summary = hooked.directory / "step-summary"
    programs = [Path(PROGRAM).parent, Path(sys.executable).parent, hooked.env["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, programs)), "GITHUB_STEP_SUMMARY": str(summary)}

    def statuses(event, mebibytes):
        write_trainer(hooked, mebibytes)
        summary.write_text("")
        return [
            subprocess.run(
                ["bash", "-e", "-c", step["run"]], env=hooked.env | env, cwd=hooked.directory
            ).returncode
            for step in job["steps"]
            if "gputime" in step.get("run", "") and event in step.get("if", event)
        ]

    assert statuses("push", 4000) == [0, 0]
    assert statuses("pull_request", 6000) == [0, 3]
    page = rendered(summary)
    assert "Passed peak_single_gpu_memory_bytes>20GiB" in page.text
    assert "Failed peak_single_gpu_memory_bytes>+5%" in page.text
    assert ["", "peak allocated", "3.9 GiB", "5.9 GiB", "+50.0 %"] in page.rows


def test_the_example_of_the_help_works(hooked):
    [example] = re.findall(r"gputime (--fail-if .*) python ", hooked.call("run", "--help").stdout)
    result = hooked.call(*shlex.split(example), *trainer({"forward": [4000]}))
    assert result.returncode == 0, result.stderr
    assert "Passed" in rendered(hooked.directory / "summary.md").text
