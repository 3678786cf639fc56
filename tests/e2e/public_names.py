"""The names that users rely on. As a script, it adds the new ones to public_names.txt."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, GIB, LIBRARY, ROOT, Machine, gpu_job, python
from scraping import documented_types
from serving import serve

PINNED = Path(__file__).with_suffix(".txt")
PLAIN, PROBED, STAGED = (
    ROOT / f"tests/e2e/recordings/format-1{kind}.gputime" for kind in ("", "-probes", "-stages")
)

# Not every run gives all of these, so they come from the product's tables, or from a page or list
# that another test keeps equal to the product. The groups of a pattern are what is pinned.
TABLES = {
    "metric": ("docs/reference/metrics.md", r"^\| `([\w.]+)` \| (\S+) \| (\w+) \|"),
    "otlp": ("tests/e2e/test_otlp.py", r'^    "([\w.]+)": \("\w+", '),
    "otlp-attribute": ("src/export/otlp/hardware.c", r'^        \{"([\w.]+)", '),
    "cloudwatch": ("src/export/aws/cloudwatch_data.c", r'^    \{(".+?"), "(\w+)", METRIC_'),
    "route": ("src/serve/routes.c", r'^    \{"(/(?!page/).*?)", answer_'),
    "finding": ("src/findings/finding.h", r'^    X\(\w+, "([\w-]+)"'),
}

PYTHON_NAMES = """
    import gputime, inspect

    def describe(name, thing):
        print(name)
        if inspect.isfunction(thing):
            for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
                by_name = parameter.kind is parameter.KEYWORD_ONLY
                print(f"{name}({'*' if by_name else place}: {parameter.name})")

    for name in dir(gputime):
        describe(name, thing := getattr(gputime, name))
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_"):
                describe(f"{name}.{member}", value)
"""


def output(machine, *arguments):
    result = machine.call(*arguments)
    assert result.stdout, result.stderr
    return result.stdout


def commands(machine):
    for command in re.findall(r"^  ([a-z]+)  ", output(machine, "--help"), re.MULTILINE):
        yield f"command {command}"
        usage = output(machine, command, "--help")
        for *forms, value in re.findall(
            r"^  (?:(-\w), |    )(--[\w-]+)( \S)?", usage, re.MULTILINE
        ):
            for form in filter(None, forms):
                yield f"option {command} {form}{' VALUE' if value else ''}"


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith("tags"):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")


def documents(machine):
    """Each JSON document, in a situation that fills its lists."""
    gate = "--fail-if=duration_s>0"
    for recording in (PLAIN, PROBED, STAGED):
        yield "show", json.loads(output(machine, "show", "--json", recording))
        lines = output(machine, "export", "--format=jsonl", recording).splitlines()
        yield "export", list(map(json.loads, lines))
    yield "show", json.loads(output(machine, "show", "--json", gate, PLAIN))
    comparison = json.loads(output(machine, "compare", "--json", "--fit=x", gate, PLAIN, PROBED))
    yield "show", comparison["runs"][0]
    yield "compare", {**comparison, "runs": []}

    yield "show", failed_script(machine)

    sim = machine.simulate(3)
    sim.set_gpu(2, mig=2)
    sim.neighbour(0, GIB)
    sim.neighbour(2, GIB, instance=1)
    yield "show", merged_job(machine)
    yield "list", machine.json("list")
    yield "doctor", json.loads(output(machine, "doctor", "--json"))
    yield "top", machine.json("top", "--once")
    machine.env["LD_LIBRARY_PATH"] += f":{machine.env['GPUSIM_BUILD']}/cuda"
    yield "load", machine.json("load", "--gpus=1", "--duration=0.01")
    sim.set_gpu(1, lost=True)
    yield "/api/status", serve(machine).status_when(is_full, "a process and a problem")


def failed_script(machine):
    """With stages, an exception, and lines that hold the peak and the memory at an OOM."""
    dies = "import torchsim; held = torchsim.Block(2**30); torchsim.Block(2**40)"
    line = f'"$0" -c "import time; time.sleep(1)"; "$0" -c "{dies}"; exit'
    return machine.run("sh", "-c", line, sys.executable, status=1).summary


def merged_job(machine):
    for rank in (0, 1):
        task = f"JOB_ID=1 STEP_ID=0 STEP_NUM_NODES=1 STEP_NUM_TASKS=2 PROCID={rank}".split()
        prefix = ["env", *(f"SLURM_{setting}" for setting in task)]
        machine.call(*gpu_job("await_first_list()"), prefix=prefix, check=True)
    return machine.json("show")


def is_full(status):
    return status["problems"] and any(gpu["processes"] for gpu in status["gpus"])


def tables():
    for kind, (path, pattern) in TABLES.items():
        for row in re.finditer(pattern, (ROOT / path).read_text(), re.MULTILINE):
            yield " ".join([kind, *row.groups()])
    for name, kind in documented_types().items():
        yield f"prometheus {name} {kind}"


def libraries(machine):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    for symbol in re.findall(r" T (?!gputime_probe_)(\w+)", symbols):
        yield f"c {symbol}"
    environment = {**machine.env, "PYTHONPATH": str(BUILD / "python")}
    names = subprocess.check_output(python(PYTHON_NAMES), env=environment, text=True)
    for name in names.splitlines():
        yield f"python {name}"


def present_names(machine):
    keys = {f"json {name} {path}" for name, body in documents(machine) for path in key_paths(body)}
    header = output(machine, "export", "--format=csv", PROBED).partition("\n")[0]
    columns = {f"csv {column}" for column in header.split(",")}
    return {*commands(machine), *keys, *columns, *tables(), *libraries(machine)}


def pinned_names():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        machine = Machine(Path(directory))
        try:
            names = present_names(machine) | pinned_names()
        finally:
            machine.close()
    PINNED.write_text("".join(f"{name}\n" for name in sorted(names)))
