"""The guide's commands work, and print what it shows."""

import os
import re

import pytest

from harness import ROOT
from manual_pages import GUIDE, README, SUITES, blocks_needing, blocks_of
from reader import Reader
from reference import helps


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    reader.close()


def check(reader, block):
    printed = reader.follow(block)
    if block.language != "console":
        return
    printed = block.excerpt(printed)
    for finding in re.findall(r"\[[a-z-]+\]", block.output):
        assert finding in printed
    # Figures differ from run to run, and with them a few words, such as the note on estimates.
    shown, found = (set(re.findall(r"\b[a-z]{3,}\b", text)) for text in (block.output, printed))
    assert len(shown & found) > 0.85 * len(shown), f"run `make manual`; it now prints:\n{printed}"


@pytest.mark.parametrize("page", GUIDE, ids=lambda page: page.stem)
def test_a_page_can_be_followed(reader, page):
    assert blocks_of(page), "a page of the guide has examples"
    for block in blocks_of(page):
        if needs := block.settings.get("needs"):
            assert f'blocks_needing("{needs}")' in (ROOT / SUITES[needs]).read_text()
        elif file := block.settings.get("file"):
            assert block.text in (ROOT / file).read_text()
        else:
            assert block.language in ("console", "sh", "python")
            check(reader, block)


def test_the_real_trace(reader):
    if not os.environ.get("GPUTIME_TRACES"):
        pytest.skip("needs HolisticTraceAnalysis's traces in GPUTIME_TRACES")
    for block in blocks_needing("traces"):
        check(reader, block)


def test_the_examples_in_the_help(reader):
    """Except those that need another process, machine or file, or that take a minute."""
    examples = re.findall(r"^  (gputime .*)", "".join(helps().values()), re.MULTILINE)
    left_out = re.compile(r"gputime (attach|profile|import|load) ?|--hosts")
    examples = [line for line in examples if not left_out.search(line)]
    assert len(examples) > 15
    for size, name in (8, "main"), (16, "new"):
        options = f"-o {name}.gputime --tag sweep=batch --tag batch={size}"
        reader.type(f"gputime {options} python train.py --batch-size {size}", "quick")
    for line in examples:
        reader.type(f"{line} || [ $? = 3 ]" if "--fail-if" in line else line, "quick")


def test_the_readme_shows_a_run_of_the_guide_with_its_finding():
    first = blocks_of(README)[0]
    assert first.text in [block.text for page in GUIDE for block in blocks_of(page)]
    assert re.search(r"\[[a-z-]+\]", first.output)
