"""The summary's public keys, and how its text reads."""

import unicodedata

import pytest

from harness import ROOT, gpu_job


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def test_every_key_is_documented_and_unknown_is_null(machine):
    summary = machine.run(*gpu_job("hold(0, GIB); settle()")).summary
    documentation = (ROOT / "docs/reference/summary.md").read_text()
    keys = [*summary, *summary["gpus"][0], *summary["host"], *summary["processes"][0]]
    assert [key for key in keys if f"`{key}`" not in documentation] == []
    assert (summary["schema"], set(summary["steps"].values())) == (1, {None})
    assert summary["ranks"] == summary["phases"] == summary["findings"] == []


def test_every_key_from_inside_the_job_is_documented(machine):
    def keys_of(value):
        children = value.values() if isinstance(value, dict) else value
        own = set(value) if isinstance(value, dict) else set()
        return own.union(*(keys_of(child) for child in children if isinstance(child, (dict, list))))

    keys = keys_of(machine.json("show", ROOT / "tests/e2e/recordings/format-1-probes.gputime"))
    documentation = (ROOT / "docs/reference/summary.md").read_text()
    assert {"backend", "stack", "advice", "max_rss_bytes"} <= keys
    assert [key for key in keys if f"`{key}`" not in documentation] == []


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize(
    "name", ["NVIDIA H100 80GB HBM3", "Simulated RTX PRO 6000 Blackwell Max-Q 工作站 Edition"]
)
def test_text_fits_80_columns_and_lines_up(machine, count, name):
    sim = machine.simulate(count)
    for index in range(count):
        sim.set_gpu(index, name=name)
    run = machine.run(
        *gpu_job(f"""
        for gpu in range({count}):
            hold(gpu, 61.2 * GIB if gpu != 1 else 512 * MIB)
            load(gpu, 1)
        time.sleep(1.5)
    """),
        "训练" * 50,
    )
    lines = run.stderr.splitlines()
    table = lines[2 : 3 + count]
    assert max(map(width, lines)) <= 80
    assert " · exit 0 · " in lines[0]
    assert len({width(line) for line in table}) == 1
    assert table[1].startswith("  0  " + name.removeprefix("NVIDIA ")[:14])
    assert "61.2 / 80.0 GiB" in table[1]
    if count > 1:
        assert "512 MiB / 80.0 GiB" in table[2]
        assert lines[3 + count].split()[:6] == ["all", "8", "at", "once", "428.9", "GiB"]


def test_unused_gpus_take_one_line(machine):
    machine.simulate(8)
    run = machine.run(*gpu_job("hold(2, GIB); hold(4, GIB); settle()"))
    assert "unused GPUs 0-1, 3, 5-7" in run.prose


def test_users_text_cannot_steer_the_terminal(machine):
    nasty = "a\x1b]0;title\x07\r\n\u009b2J\u202e%s"
    run = machine.run("--tag", f"k={nasty}", "true", nasty)
    printed = run.stderr + machine.call("list").stdout + machine.call("show", nasty).stderr
    assert not set(printed) & set("\x1b\x07\r\u009b\u202e")
    assert run.summary["command"][1] == run.summary["tags"]["k"] == nasty


def test_ascii_where_the_locale_is_not_utf8(machine):
    machine.env["LC_ALL"] = "C"
    assert machine.run(*gpu_job("hold(0, GIB); settle()")).stderr.isascii()
