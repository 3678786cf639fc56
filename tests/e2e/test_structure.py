"""The shape of the source, as docs/development.md describes it."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest

from harness import ROOT

SOURCE = ROOT / "src"
MAP = re.findall(r"^\| `(?!src)([\w/]+)/` \|", (ROOT / "docs/development.md").read_text(), re.M)
COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S)
# A function with a body or a variable with a value, at the left margin and not static.
DEFINITION = re.compile(
    r"^(?!(?:OUT_OF_LINE )?static|IN_LINE)\w[\w *\n]*?\b(\w+)(?:\([^;{]*\)\n\{|(?:\[\w*\])* =)",
    re.M,
)


def place_of(path):
    """The innermost folder of the map that holds it."""
    folders = (parent.as_posix() for parent in path.relative_to(SOURCE).parents)
    return next(folder for folder in folders if folder in MAP)


def includes_of(path):
    names = re.findall(r'^#\s*include "(.*)"', path.read_text(), re.M)
    return [SOURCE / name for name in names if (SOURCE / name).exists()]


def calls_between(files):
    """For each C file, the others that define something which it names."""
    code = {path: COMMENT_OR_STRING.sub("", path.read_text()) for path in files}
    homes = {name: path for path in files for name in DEFINITION.findall(code[path])}
    assert len(homes) > len(files)
    uses = {}
    for path, text in code.items():
        names = set(re.findall(r"(?<![.>\w])(?<!struct )\w+", text))
        own = set(re.findall(r"^static [^(=;]*?(\w+) ?[(\[=;]", text, re.M))
        uses[path] = {homes[name] for name in names - own if name in homes} - {path}
    return uses


def circles(uses):
    found, uses = [], {user: set(used) for user, used in uses.items()}
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return found
        except CycleError as error:
            circle = error.args[1][::-1]
            found.append(" -> ".join(path.relative_to(ROOT).as_posix() for path in circle))
            uses[circle[0]].remove(circle[1])


def test_the_map_has_every_folder():
    assert {folder.name for folder in SOURCE.iterdir()} == {place.split("/")[0] for place in MAP}
    assert [place for place in MAP if not (SOURCE / place).is_dir()] == []


def test_includes_run_one_way_down_the_map():
    upwards = [
        f"{path.relative_to(SOURCE)} includes {header.relative_to(SOURCE)}"
        for path in sorted(SOURCE.rglob("*.[ch]"))
        for header in includes_of(path)
        if MAP.index(place_of(header)) < MAP.index(place_of(path))
    ]
    assert upwards == []


def test_no_modules_include_each_other():
    """A module is a header and the source file of the same name."""
    uses = {}
    for path in SOURCE.rglob("*.[ch]"):
        module = path.with_suffix("")
        used = {header.with_suffix("") for header in includes_of(path)}
        uses.setdefault(module, set()).update(used - {module})
    assert circles(uses) == []


@pytest.mark.parametrize(
    ("part", "left_out"), [("src", "os/"), ("lib", "windows"), ("lib", "posix")]
)
def test_no_c_files_call_each_other(part, left_out):
    """The files of src/os/ are one layer, and may use all of its interface."""
    files = [
        path
        for path in sorted((ROOT / part).rglob("*.c"))
        if not path.relative_to(ROOT / part).as_posix().startswith(left_out)
    ]
    assert circles(calls_between(files)) == []


def test_no_hooks_import_each_other():
    """Also inside a function, or for the type checker alone."""
    folder = ROOT / "python/gputime/_probe"
    uses = {}
    for path in folder.glob("*.py"):
        uses[path] = {
            folder / f"{name}.py"
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level == 1
            for name in ([node.module] if node.module else [alias.name for alias in node.names])
        }
    assert any(uses.values())
    assert circles(uses) == []
