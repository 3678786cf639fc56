"""`make reference`: writes the pages that are made from the program's tables."""

import re
import subprocess

from harness import PROGRAM, ROOT

METRICS = """# Metrics in a recording

`make reference` writes this page from `src/model/metric.h`. A metric that a GPU does not give has
no series. Over a stretch of time, a **mean** is weighted by time and keeps the minimum and maximum,
and a **level** is the maximum and keeps the minimum. **max**, **sum** and **bits** are the maximum,
the total and the bitwise or.

| Name | Unit | Reduction | Meaning |
|---|---|---|---|
"""
COMMANDS = """# Commands and options

`make reference` writes this page from `gputime COMMAND --help`. A run is named by its id in
`gputime list`, its file or directory, `latest`, or `latest~1` for the one before.
"""
OPTION = re.compile(r"^ {2,6}-.*(?:\n {7,}.*)*", re.MULTILINE)
FORM_AND_MEANING = re.compile(r"((?:-\w, )?--[\w-]+(?: [A-Z=|]{2,}| \w+\|\S+)?) (.*)")


def metrics():
    table = (ROOT / "src/model/metric.h").read_text()
    rows = re.findall(r'X\(\w+, "(.*?)", \w+, "(.*?)", \S+, (\w+),[^"]+"(.*?)"', table)
    assert len(rows) == len(re.findall(r"^    X\(", table, re.MULTILINE))
    return METRICS + "".join(
        f"| `{name}` | {unit} | {kind.lower()} | {text} |\n" for name, unit, kind, text in rows
    )


def helps():
    names = re.findall(r"^    X\(([a-z]+),", (ROOT / "src/cli/command_table.h").read_text(), re.M)
    return {name: subprocess.check_output([PROGRAM, name, "--help"], text=True) for name in names}


def commands():
    """Describes an option once, unless a command has other words for it."""
    page, described = COMMANDS, set()
    for name, text in helps().items():
        purpose, usage = text.split("\n\n")[:2]
        options = [" ".join(option.split()) for option in OPTION.findall(text)]
        page += f"\n## {name}\n\n`{usage.splitlines()[0].removeprefix('Usage: ')}`\n\n{purpose}\n"
        rows, repeated = "", []
        for option in options:
            form, meaning = FORM_AND_MEANING.fullmatch(option).groups()
            if option in described:
                repeated.append(re.search(r"--[\w-]+", form)[0])
            else:
                rows += f"| `{cell(form)}` | {cell(meaning)} |\n"
        described.update(options)
        if repeated := [f"`{option}`" for option in repeated if option != "--help"]:
            page += f"As above, it takes {', '.join(repeated)}.\n"
        if rows:
            page += f"\n| Option | Meaning |\n|---|---|\n{rows}"
    return page


def cell(text):
    return text.replace("|", "\\|")


GENERATED = {
    ROOT / "docs/reference/metrics.md": metrics,
    ROOT / "docs/reference/commands.md": commands,
}

if __name__ == "__main__":
    for page, generate in GENERATED.items():
        page.write_text(generate())
