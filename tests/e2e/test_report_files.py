"""Where reports go, what they never replace, and the builds that make them."""

import base64
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import GIB, PROGRAM, ROOT, c_program, gpu_job, helper_of, python, wait_until
from report_page import Chart, table, tile

pytestmark = pytest.mark.xdist_group("report-files")

GMON_FILE = "gmon_gpu_memory_usage.html"


def is_report(path):
    text = path.read_text()
    return text.startswith("<!doctype html>") and text.endswith("</html>\n")


def test_the_footer_names_the_command_and_the_command_names_the_file(machine):
    run = machine.run("true")
    name = run.summary["id"][:8]
    assert run.prose.endswith(f"Charts: gputime report {name}")
    for arguments in ([name], []):
        result = machine.call("report", *arguments)
        assert (result.returncode, result.stdout, result.stderr) == (
            0,
            f"gputime-{name}.html\n",
            "",
        )
        assert is_report(machine.directory / f"gputime-{name}.html")
    recording = next(machine.store.iterdir()).read_bytes()
    piped = machine.call("report", "/dev/stdin", "-o", "/dev/stdout", input=recording, text=False)
    assert run.summary["id"].encode() in piped.stdout and piped.stdout.endswith(b"</html>\n")


def test_bad_input_is_explained_and_nothing_is_replaced(machine):
    script = machine.directory / "train.py"
    script.write_text("print('mine')")
    machine.run("-o", "a.gputime", "true")
    recording = (machine.directory / "a.gputime").read_bytes()
    for arguments, status, complaint in [
        (["report", "a.gputime", "a.gputime"], 2, "covers one recording"),
        (["report", "train.py"], 1, "not a gputime recording"),
        (["report", "-o", "train.py"], 1, "not a gputime report"),
        (["report", "-o", "a.gputime"], 1, "not a gputime report"),
        (["report", "-o", "tmp"], 1, "is a directory"),
        (["report", "-o", "no/r.html"], 1, "No such file"),
        (["report", "-o", "/dev/full"], 1, "No space left"),
        (["--html", "train.py", "touch", "ran"], 125, "not a gputime report"),
        (["--html", "/dev/stdout", "touch", "ran"], 125, "no regular file"),
        (["--html", "x", "--summary", "x", "touch", "ran"], 125, "other output"),
    ]:
        result = machine.call(*arguments)
        assert (result.returncode, result.stdout) == (status, ""), arguments
        assert complaint in result.stderr
    assert script.read_text() == "print('mine')"
    assert (machine.directory / "a.gputime").read_bytes() == recording
    assert not list(machine.directory.glob("*.html")) and not (machine.directory / "ran").exists()


@pytest.mark.parametrize(
    ("path", "job", "complaint"),
    [
        ("no/r.html", "exit 7", "No such file"),
        ("r.html", "echo mine > r.html; exit 7", "not a gputime report"),
    ],
)
def test_a_report_that_cannot_be_written_leaves_the_job_its_status(machine, path, job, complaint):
    run = machine.run("-q", "--html", path, "sh", "-c", job, status=7)
    assert complaint in run.stderr and "`gputime report`" in run.stderr
    assert [each.read_text() for each in machine.directory.glob("*.html")] in ([], ["mine\n"])


@pytest.mark.parametrize(
    ("blow", "complaint"), [(signal.SIGKILL, "no report"), (signal.SIGSTOP, "not finished")]
)
def test_the_wrapper_does_not_wait_for_a_stricken_recorder(machine, blow, complaint):
    job = python("import sys; sys.stdin.read(); sys.exit(7)")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    wrapper = machine.start(PROGRAM, "--html", "r.html", *job, **pipes)
    recorder = helper_of(wrapper.pid, "gputime-record")
    recorder.send_signal(blow)
    try:
        assert complaint in wrapper.communicate(timeout=30)[1]
    finally:
        if blow == signal.SIGSTOP:
            recorder.resume()
    assert wrapper.returncode == 7
    if blow == signal.SIGSTOP:
        wait_until((machine.directory / "r.html").exists, "the late report")


def test_gmon_trace_and_exec_write_it_too(machine):
    machine.env["GMON_TRACE"] = "0"
    machine.run("true")
    assert not (machine.directory / GMON_FILE).exists()
    machine.env["GMON_TRACE"] = "1"
    for _ in range(2):
        run = machine.run("true")
        assert run.prose.endswith(f"Charts: {GMON_FILE}")
        assert run.summary["id"] in (machine.directory / GMON_FILE).read_text()

    (machine.directory / GMON_FILE).write_text("gmon's own")
    assert "is now gmon_gpu_memory_usage.1.html" in machine.run("false", status=1).stderr
    assert (machine.directory / "gmon_gpu_memory_usage.1.html").read_text() == "gmon's own"
    assert is_report(machine.directory / GMON_FILE)

    assert machine.call("--exec", "--html", "e.html", "true").returncode == 0
    assert is_report(machine.directory / "e.html")
    for refused in (["--summary", "."], ["--summary", "./e.html"], ["-o", "tmp/../e.html"]):
        assert machine.call("--exec", "--html", "e.html", *refused, "true").returncode == 125
    assert is_report(machine.directory / "e.html")
    assert machine.call("--html", "new.html", "-o", "./new.html", "true").returncode == 125


def test_a_phase_that_is_still_open_has_its_rank(machine):
    job = c_program(machine, 'gputime_phase_begin("train"); getchar();')
    running = machine.start(PROGRAM, "-q", "-o", "a.gputime", job, stdin=subprocess.PIPE)

    def phases():
        page = machine.call("report", "a.gputime", "-o", "/dev/stdout").stdout
        charts = re.search('<script id="charts"[^>]*>(.*?)</script>', page, re.S)
        return charts and json.loads(charts[1])["phases"]

    wait_until(phases, "the phase")
    assert [(phase["name"], phase["rank"]) for phase in phases()] == [("train", 0)]
    running.stdin.close()


def test_runs_with_little_to_show(machine, open_page):
    """No driver, a recording that was cut short, an old one, and memory that is only deduced."""
    machine.simulate(process_memory="unavailable")
    job = gpu_job("await_first_list(); hold(0, 3 * GIB); settle(); settle()")
    deduced = machine.run("-o", "a.gputime", "--html", "deduced.html", *job)
    (machine.directory / "cut.gputime").write_bytes(
        (machine.directory / "a.gputime").read_bytes()[:-9]
    )
    machine.call("report", "cut.gputime", "-o", "cut.html")
    machine.call("report", ROOT / "tests/e2e/recordings/format-1.gputime", "-o", "old.html")
    machine.simulate(variant="stub")
    bare = machine.run("--html", "bare.html", "true")

    page = open_page((machine.directory / "deduced.html").as_uri())
    assert deduced.summary["peak_gpu_memory_bytes"] == 3 * GIB
    assert tile(page, "Peak GPU memory").locator("strong").inner_text() == "~3.0 GiB"
    assert Chart(page, "GPU memory").figures("The job")[3] == "~3.0 GiB"

    page.goto((machine.directory / "cut.html").as_uri())
    assert page.locator(".outcome").inner_text() == "cut short"
    assert "The recording has no end" in page.locator(".findings").inner_text()

    page.goto((machine.directory / "old.html").as_uri())
    old = json.loads((ROOT / "tests/e2e/recordings/format-1.json").read_text())
    assert len(table(page, "GPUs")) == len(old["gpus"])

    page.goto((machine.directory / "bare.html").as_uri())
    assert page.locator(".tile strong").all_inner_texts()[:3] == ["n/a"] * 3
    assert not Chart(page, "GPU memory").card.is_visible()
    problem = page.locator(".findings li", has_text=bare.summary["problems"][0]["message"])
    problem.get_by_role("button").click()


def copy_of_source(directory):
    ignored = shutil.ignore_patterns(".*", "build", "__pycache__", "node_modules", "vendor")
    shutil.copytree(ROOT, directory / "source", ignore=ignored)
    shutil.copy(ROOT / ".gitignore", directory / "source")
    return directory / "source"


def build_without_npm(source, directory):
    """Only the web files are built anew; they take the place of those in the real library."""
    cmake = shutil.which("cmake", path=f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    configure = [cmake, "-S", source, "-B", directory, "-DNPM_PROGRAM=/no/npm"]
    said = subprocess.run(configure, check=True, capture_output=True, text=True).stderr
    subprocess.run([cmake, "-P", source / "cmake/embed.cmake"], check=True, cwd=directory)
    built = Path(PROGRAM).parent
    parts = [next(built.rglob("gputime.dir/**/main.c.o")), built / "libgputime_core.a"]
    compile_ = [
        "cc",
        "-I",
        source / "src",
        "web_files.c",
        *parts,
        "-pthread",
        "-ldl",
        "-o",
        "gputime",
    ]
    subprocess.run(compile_, check=True, cwd=directory)
    return directory / "gputime", " ".join(said.split())


def test_without_npm_the_page_loads_uplot_from_a_cdn(machine, open_page, tmp_path):
    program, said = build_without_npm(copy_of_source(tmp_path), tmp_path / "out")
    assert "load it from a CDN" in said
    machine.run("--html", "own.html", *gpu_job("await_first_list(); hold(0, GIB); settle()"))
    command = [program, "report", "-o", tmp_path / "cdn.html"]
    assert "CDN" in subprocess.run(command, env=machine.env, capture_output=True, text=True).stderr

    own = (machine.directory / "own.html").read_text()
    start = own.index("/*! https://github.com/leeoniya/uPlot")
    uplot = own[start : own.index("</script>", start)].encode()
    assert base64.b64encode(hashlib.sha384(uplot).digest()) in (tmp_path / "cdn.html").read_bytes()
    held = []
    for body in (uplot, uplot + b";"):
        page = open_page(None, offline=True)
        # The request ends here, in the test.
        page.route(re.compile("^https:"), lambda route: held.append(route))
        page.goto((tmp_path / "cdn.html").as_uri(), wait_until="domcontentloaded")
        assert tile(page, "Peak GPU memory").locator("strong").inner_text().endswith("1.0 GiB")
        assert Chart(page, "GPU memory").figures("The job")[3].endswith("1.0 GiB")
        assert table(page, "GPUs") and page.locator(".offline").is_visible()

        version = json.loads((ROOT / "web/package.json").read_text())["dependencies"]["uplot"]
        assert f"/uplot@{version}/" in held[-1].request.url
        held[-1].fulfill(
            body=body, content_type="text/javascript", headers={"Access-Control-Allow-Origin": "*"}
        )
        page.wait_for_load_state()
        assert (page.locator("canvas").count() > 0) == (body == uplot)
        assert page.locator(".offline").is_visible() == (body != uplot)
    assert "integrity" in page.complaints.pop()
