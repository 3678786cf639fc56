"""The pages agree with the program and with each other."""

import re
import subprocess

import pytest

from harness import ROOT
from manual_pages import FENCE, GUIDE, PAGES, README
from reference import GENERATED, helps

REFERENCE = ROOT / "docs/reference"


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.stem)
def test_a_generated_page_is_current(page):
    assert page.read_text() == GENERATED[page](), "run `make reference`"


def test_links_and_anchors_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set((ROOT / "docs").rglob("*.md")) - {target for target, _ in links_of(README)} == set()


def test_the_code_names_only_pages_that_exist():
    folders = [path for path in ROOT.iterdir() if path.name not in ("build", "dist", ".git")]
    search = ["grep", "-rIoh", "--exclude-dir=node_modules", r"\bdocs/[a-z/-]*\.md", *folders]
    named = set(subprocess.check_output(search, text=True).split())
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_options_in_the_pages_exist():
    """Also where they are only mentioned, as in `gputime top --once`."""
    usage = helps()
    wrong = []
    for page in {README, *(ROOT / "docs").rglob("*.md")}:
        for command, rest in re.findall(r"`gputime ([a-z]+) ([^`]*)`", prose_of(page)):
            for option in re.findall(r"(?<!\S)--[a-z-]+", rest) if command in usage else ():
                if not re.search(rf"{option}\b", usage[command]):
                    wrong.append(f"{page.name}: {command} {option}")
    assert wrong == []


def test_every_finding_has_its_rule_and_a_place_in_the_guide():
    table = (ROOT / "src/findings/finding.h").read_text()
    ids = sorted(re.findall(r'^    X\(\w+, "([\w-]+)"', table, re.MULTILINE))
    rules = re.findall(r"^\| `([\w-]+)` \|", (REFERENCE / "findings.md").read_text(), re.MULTILINE)
    assert sorted(rules) == ids
    guide = "".join(page.read_text() for page in GUIDE)
    assert [name for name in ids if f"`{name}`" not in guide] == []


def test_every_pinned_key_of_the_summary_is_described():
    pinned = (ROOT / "tests/e2e/public_names.txt").read_text()
    keys = set(re.findall(r"^json show .*\.(\w+)$", pinned, re.MULTILINE))
    text = "".join((REFERENCE / name).read_text() for name in ("summary.md", "profile.md"))
    assert len(keys) > 100
    assert {key for key in keys if f"`{key}`" not in text} == set()
