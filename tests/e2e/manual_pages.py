"""The manual's pages, and the blocks of code in them.

Words after a block's language say how it is run. Markdown does not show them.

    status=N       its last command exits with N
    from=, to=     the output shown starts and ends with the lines that have these texts
    pytorch        its train.py must be the real one, although no output is shown
    needs=WHAT     it needs one of SUITES, and the test named there runs it
    file=PATH      it is not run, but is quoted from a file that has tests of its own
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
FOLDERS = ["deploy", "docs", "examples", "tests"]
PAGES = [*ROOT.glob("*.md"), *(page for name in FOLDERS for page in (ROOT / name).rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SUITES = {
    "slurm": "tests/cluster/test_guide.py",
    "trainers": "tests/trainers/test_guide.py",
    "traces": "tests/manual/test_guide.py",
}


@dataclass
class Block:
    language: str
    settings: dict
    text: str

    @property
    def commands(self):
        """A line with those that continue it, or a whole loop."""
        if self.language == "console":
            return re.findall(r"^\$ (.*)", self.text, re.MULTILINE)
        return re.findall(r"^(for .*?^done|(?:[^\n]*\\\n)*[^\n]+)", self.text, re.MULTILINE | re.S)

    @property
    def output(self):
        return re.sub(r"^\$ .*\n", "", self.text, flags=re.MULTILINE)

    def excerpt(self, output):
        """The part of a run's output that the page shows."""
        lines = output.strip("\n").splitlines()
        for name in ("from", "to"):
            if text := self.settings.get(name):
                places = [place for place, line in enumerate(lines) if text in line]
                assert places, f"{text!r} is not in:\n{output}"
                lines = lines[places[0] :] if name == "from" else lines[: places[0] + 1]
        return "".join(f"{line}\n" for line in lines)


def blocks_of(page):
    return [
        Block(language, dict(word.partition("=")[::2] for word in shlex.split(words)), text)
        for language, words, text in FENCE.findall(page.read_text())
    ]


def blocks_needing(what):
    found = [
        each for page in GUIDE for each in blocks_of(page) if each.settings.get("needs") == what
    ]
    assert found, f"no block of the guide needs {what}"
    return found
