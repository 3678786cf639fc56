"""--fail-if, in show and in compare."""

import json
import subprocess
import sys

import pytest

from compared import cut_short, damaged, holder, record_all, trainer
from harness import PROGRAM, gpu_job

pytestmark = pytest.mark.xdist_group("gates")


def hot(sim):
    sim.set_gpu(0, throttle_reasons=0x4)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    base = {"load": [0], "forward": [1000], "a[0]=b": [1000]}
    more = {"extra": [0], "load": [0, 10], "forward": [1050], "a[0]=b": [1050]}
    return record_all(
        tmp_path_factory.mktemp("gates"),
        {
            "a": (["--tag=batch=8", "--tag=a.b=c", *trainer(base)], hot, 2),
            "b": (["--tag=batch=16", *trainer(more, seconds=0.1, outside=850)], None, 2),
            "faulty": (holder(1024, "sim.xid(0, 31); settle(); time.sleep(1.2)"),),
            "crashed": (gpu_job("await_first_list(); time.sleep(0.3); sys.exit(1)"),),
            "killed": (holder(1024, "os.kill(os.getpid(), 9)"),),
            "long": (trainer({"forward": [1000]}, steps=180, seconds=0.09),),
            "unvouched": (trainer(base, finishes=False),),
            "noted": (holder(1024, "sim.xid(1, 31); settle(); time.sleep(1.2)"), None, 2),
            "guessed": (holder(1024), lambda sim: sim.set(process_memory="unavailable")),
            "bare": (["--no-hooks", *holder(1024, "time.sleep(0.5)")],),
            "isolated": ([sys.executable, "-I", "-c", ""],),
            "blind": (["true"], lambda sim: sim.set(init_error=9)),
        },
    )


def judge(machine, paths, gate, said):
    """said is what a failure must say, or None for a silent pass."""
    result = machine.call("show" if len(paths) == 1 else "compare", *paths, "--fail-if", gate)
    assert result.stdout
    if said is None:
        assert (result.returncode, result.stderr) == (0, "")
    else:
        assert result.returncode == 3
        assert result.stderr.startswith(f"gputime: gate '{gate}' failed: ")
        assert said in result.stderr


@pytest.mark.parametrize(
    ("run", "gate", "said"),
    [
        ("a", "ranks.peak_allocated_bytes>1000MiB", None),
        (
            "a",
            "ranks.peak_allocated_bytes>=1000MiB",
            "ranks[rank=0].peak_allocated_bytes is 1000 M",
        ),
        ("a", " ranks[0].peak_allocated_bytes > 1 GB ", "is 1.049 GB"),
        ("a", "ranks[*].peak_allocated_bytes>0.97656GiB", "is 0.9766 GiB"),
        ("a", "ranks[rank=0].peak_allocated_bytes<0.97657GiB", "is 0.97656 GiB"),
        (
            "a",
            "ranks[rank=1].peak_allocated_bytes>1TiB",
            "ranks[rank=1].peak_allocated_bytes was not",
        ),
        ("a", "ranks.phases[forward].count!=3", None),
        ("a", "phases[name=a[0]=b].count==3", "phases[2].count is 3"),
        ("a", "phases[eval].total_s>1h", "phases[eval].total_s was not measured"),
        ("a", "steps.median_s>20ms", " ms"),
        ("a", "steps.median_s>1min", None),
        ("a", "peak_single_gpu_memory_bytes>1e9", "peak_single_gpu_memory_bytes is "),
        ("a", "gpus.peak_memory_bytes<1MiB", "failed: gpus[1].peak_memory_bytes is 0 MiB"),
        ("a", "gpus[used_by_job=true].power_limit_w!=0.7kW", None),
        ("a", "gpus[2].power_limit_w>1kW", "gpus[2].power_limit_w was not measured"),
        ("a", "gpus[0].fan_mean_percent>100%", "was not measured"),
        ("a", "gpus.throttle_reasons==power-cap", "gpus[0].throttle_reasons[0] is power-cap"),
        ("a", "gpus.throttle_reasons==power-brake", None),
        ("a", "attribution!=process", None),
        ("a", "gpus.throttle_reasons==display-clocks", None),
        ("a", "tags.attribution==mine", "was not measured"),
        ("a", "tags.batch>7", "tags.batch is 8"),
        ("a", "tags[a.b]==c", "is c"),
        ("a", "tags[a.b]>1", "is not a number"),
        ("a", "tags.seed==1", "was not measured"),
        ("a", "cost>1", "cost was not measured"),
        ("a", "complete", "complete is true"),
        ("a", "damaged", None),
        ("a", "signal!=0", None),
        ("a", "xids.xid==79", None),
        ("a", "ooms", None),
        ("a", "ooms.request_bytes>1", None),
        ("a", "findings", None),
        ("crashed", "exit_code!=0", "exit_code is 1"),
        ("crashed", "exit_code>1", None),
        ("crashed", "damaged", None),
        ("crashed", "peak_gpu_memory_bytes>1GiB", "the job failed (exit 1), so part of the run"),
        ("crashed", "findings", "the job failed (exit 1)"),
        ("crashed", "hang", "the job failed (exit 1)"),
        ("killed", "duration_s>1h", "the job failed (signal 9)"),
        ("killed", "peak_gpu_memory_bytes>1MiB", "peak_gpu_memory_bytes is "),
        ("a", "gpu-leak", "gpu-leak was not measured: the job took fewer than 50 steps"),
        ("a", "lower_bounds==ranks[0].peak_allocated_bytes", None),
        ("a", "phases[load].peak_allocated_bytes>1000MiB", None),
        ("b", "phases[load].peak_allocated_bytes>1050MiB", None),
        ("b", "phases[load].peak_allocated_bytes>1049MiB", "was not measured in full: it is at"),
        ("unvouched", "ranks.peak_allocated_bytes>1TiB", "it is at least 1000 MiB"),
        ("unvouched", "ranks.peak_allocated_bytes==2GiB", "was not measured in full"),
        ("unvouched", "ranks.peak_allocated_bytes>999MiB", "is at least 1000 MiB"),
        ("unvouched", "ranks.peak_allocated_bytes<999MiB", None),
        ("unvouched", "lower_bounds==ranks[0].peak_allocated_bytes", "is ranks[0]"),
        ("faulty", "xids", "xids has 1 warning or error"),
        ("faulty", "gpu-fault", "gpu-fault: "),
        ("faulty", "findings", "Xid 31"),
        ("faulty", "hang", None),
        ("faulty", "steps.median_s>1s", "steps.median_s was not measured"),
        (
            "faulty",
            "ranks.peak_allocated_bytes>1",
            "ranks[*].peak_allocated_bytes was not measured",
        ),
        ("faulty", "ooms", "ooms was not measured"),
        ("faulty", "findings>0", "findings has 1 warning or error\n"),
        ("noted", "gpu-fault", None),
        ("noted", "findings", None),
        ("noted", "findings>0", None),
        ("noted", "findings[gpu-fault].severity==note", "is note"),
        ("guessed", "peak_gpu_memory_bytes>1MiB", "is ~1024 MiB"),
        ("guessed", "estimated==peak_gpu_memory_bytes", "is peak_gpu_memory_bytes"),
        ("blind", "peak_gpu_memory_bytes>1TiB", "was not measured"),
        ("blind", "xids", "was not measured"),
        ("blind", "gpu-fault", "gpu-fault was not measured: no GPU was read"),
        ("bare", "findings.id==gpu-leak", "gpu-leak was not measured: the hooks were off"),
        ("bare", "findings[gpu-leak].time>0", "the hooks were off"),
        ("bare", "findings[id=gpu-leak].time>0", "the hooks were off"),
        ("isolated", "gpu-leak", "the hooks were not attached"),
        ("faulty", "gpu-leak", "no framework"),
    ],
)
def test_show(machine, runs, run, gate, said):
    judge(machine, [runs[run]], gate, said)


@pytest.mark.parametrize(
    ("pair", "gate", "said"),
    [
        ("a b", "ranks.peak_allocated_bytes>+5%", None),
        ("a b", "ranks.peak_allocated_bytes>=+5%", "went from 1000 MiB to 1.0 GiB (+5 %)"),
        ("a b", "ranks.peak_allocated_bytes>+49MiB", "(+50 MiB)"),
        ("a b", "ranks.peak_allocated_bytes>+50MiB", None),
        ("b a", "ranks.peak_allocated_bytes<-4%", "(-4.762 %)"),
        ("b a", "ranks.peak_allocated_bytes>+0%", None),
        ("a b", "ranks.peak_allocated_bytes>1GiB", "is 1.025 GiB in B"),
        ("b a", "ranks.peak_allocated_bytes>1GiB", None),
        ("a b", "steps.median_s>+5%", "steps.median_s went from "),
        ("a b", "phases[forward].count!=+0", None),
        ("a b", "phases.count>+0", "failed: phases[extra].count was not measured in A\n"),
        ("b a", "phases.count>+0", "failed: phases[extra].count was not measured in B\n"),
        ("a b", "gpus[1].peak_memory_bytes>+5%", None),
        ("a faulty", "xids>+1000%", "xids went from 0 to 1\n"),
        ("a faulty", "steps.median_s>+5%", "was not measured in B"),
        ("faulty a", "steps.median_s>+5%", "was not measured in A"),
        ("faulty noted", "phases.count>+5%", "was not measured in either run"),
        ("a faulty", "gpu-fault", "gpu-fault in B: "),
        ("faulty a", "gpu-fault", None),
        ("a noted", "findings>+0", None),
        ("a bare", "gpu-leak", "gpu-leak was not measured in B"),
        ("bare long", "gpu-leak", None),
        ("a crashed", "peak_gpu_memory_bytes>+5%", "the job in B failed (exit 1)"),
        ("crashed a", "duration_s>+1h", "the job in A failed (exit 1)"),
        ("crashed a", "duration_s>1h", None),
        ("a unvouched", "ranks.peak_allocated_bytes>+5%", "was not measured in full in B"),
        ("a unvouched", "ranks.peak_allocated_bytes<-5%", None),
        ("unvouched a", "ranks.peak_allocated_bytes>+5%", None),
        ("unvouched a", "ranks.peak_allocated_bytes<-5%", "was not measured in full in A"),
    ],
)
def test_compare(machine, runs, pair, gate, said):
    judge(machine, [runs[name] for name in pair.split()], gate, said)


@pytest.mark.parametrize(
    ("command", "gate", "said"),
    [
        ("show", "peak_singel_gpu_memory_bytes>1", "did you mean peak_single_gpu_memory_bytes?"),
        ("show", "median_s>1", "did you mean steps.median_s?"),
        ("show", "ooms.request>1", "did you mean ooms.request_bytes?"),
        ("show", "ranks[3].phases[x].nothing>1", "is no key"),
        ("show", "duration_s.x>1", "is no key"),
        ("show", "gpu_leak", "did you mean gpu-leak?"),
        ("show", "findings.id==gpu_leak", "which takes oom-capacity, oom-fragmentation, "),
        ("show", "findings[gpu_leak].time>0", '"gpu_leak" is no value of findings.id'),
        ("show", "findings[severity=eror].time>0", "which takes note, warning, error\n"),
        ("show", "findings.severity==eror", "which takes note, warning, error\n"),
        ("show", "attribution==proces", "which takes process, inferred, device\n"),
        ("show", "gpus[attribution=proces].index>0", "no value of gpus.attribution"),
        ("show", "gpus.throttle_reasons==power_cap", "power-brake, display-clocks, board-limit"),
        ("show", "gpus[0].throttle_reasons[0]!=hot", "which takes application-clocks, "),
        ("show", "hooks.status!=on", "which takes attached, not-attached, unused, off\n"),
        ("show", "estimated==energy", "is never in estimated"),
        ("show", "estimated==gpus.energy_j", "such as energy_j or gpus[0].energy_j"),
        ("show", ">1", "is no key"),
        ("show", "gpus[colour=red].index>1", 'no value "colour"'),
        ("show", "gpus[shared=yes].index>1", "true or false"),
        ("show", "ranks[first].rank>1", "have no names"),
        ("show", "gpus[0.index>1", "a ] is missing"),
        ("show", "gpus[0]>1", "has keys of its own"),
        ("show", "steps", "such as .count"),
        ("show", "duration_s", "put the gate in quotes"),
        ("show", "duration_s>", "and then a value"),
        ("show", "duration_s>nan", "is not a number"),
        ("show", "duration_s>0x10", "is not a number"),
        ("show", "duration_s>1GiB", "which takes ns, us"),
        ("show", "peak_gpu_memory_bytes>20G", "which takes B, KiB"),
        ("show", "peak_gpu_memory_bytes>90%", "no unit of"),
        ("show", "steps.count>1s", "without a unit"),
        ("show", "attribution>1", "only == and !="),
        ("show", "damaged==1", "true or false"),
        ("show", "steps.median_s>+5%", "for `gputime compare`"),
        ("compare a b", "steps.median_s>5%", "such as +5%"),
        ("compare a b", "steps.medain_s>+5%", "did you mean steps.median_s?"),
    ],
)
def test_a_bad_gate_is_a_usage_error_before_anything_is_read(machine, command, gate, said):
    result = machine.call(*command.split(), "--fail-if", "damaged", "--fail-if", gate)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}[{key}]" if path else key)
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from leaves(inner, f"{path}[{position}]")
    elif value is not None:
        yield path, value


@pytest.mark.parametrize("name", ["a", "faulty", "blind"])
def test_every_value_of_the_json_can_be_gated(machine, runs, name):
    summary = machine.json("show", runs[name])
    del summary["command"]  # its words have blanks at their ends
    texts = [(key, json.dumps(v) if not isinstance(v, str) else v) for key, v in leaves(summary)]
    assert len(texts) > 20
    for operator, failures in ("==", len(texts)), ("!=", 0):
        gates = [f"--fail-if={key}{operator}{text}" for key, text in texts]
        result = machine.call("show", runs[name], *gates)
        assert result.returncode == (3 if failures else 0), result.stderr
        assert result.stderr.count("' failed: ") == failures


def test_a_finding_whose_signal_was_not_recorded_fails(machine, runs):
    ooms = ["oom-capacity", "oom-fragmentation", "oom-leak", "oom-neighbour"]
    of_phases = ["recompiling", "slow-checkpoints"]
    of_hooks = [*ooms, "gpu-leak", "input-bound", "straggler", *of_phases, "slow-start"]
    of_gpus = ["throttled", "gpu-fault", "idle-gpu", "low-utilization"]
    others = ["host-leak", "host-oom", "hang", "findings"]
    of_profiles = [
        "sync-bound",
        "launch-bound",
        "slow-copies",
        "exposed-communication",
        "full-precision",
    ]
    every = [*of_hooks, "exception", *of_gpus, *others, *of_profiles]
    gates = [f"--fail-if={gate}" for gate in every]
    of_loop = ["idle-gpu", "low-utilization", "host-leak"]
    cases = {
        "long": ["input-bound", *of_phases],  # it has no DataLoader, and no model
        "a": ["gpu-leak", "input-bound", *of_phases, *of_loop],
        "bare": [*of_hooks, "exception", *of_loop],
        "blind": [*of_hooks, *of_gpus, "host-leak"],
    }
    for name, lacking in cases.items():
        expected, result = lacking + of_profiles, machine.call("show", runs[name], *gates)
        assert result.returncode == 3
        unjudged = machine.json("show", runs[name])["unjudged"]
        assert {entry["id"] for entry in unjudged} == set(expected)
        assert [line.split("'")[1] for line in result.stderr.splitlines()] == expected
        assert result.stderr.count("was not measured: ") == len(expected)


def test_a_pass_on_an_estimate_says_so(machine, runs):
    result = machine.call("show", runs["guessed"], "--fail-if=peak_gpu_memory_bytes>2GiB")
    assert result.returncode == 0
    assert "passed on an estimate" in result.stderr


def test_part_of_a_recording_passes_nothing(machine, runs):
    for path, flaw in (cut_short(runs["a"]), "has no end"), (damaged(runs["a"]), "is damaged"):
        judge(machine, [path], "duration_s>1h", flaw)
        judge(machine, [path], "hang", flaw)
        judge(machine, [path], "running", None)
        judge(machine, [path, runs["a"]], "duration_s>+1h", f"recording A {flaw}")
        judge(machine, [path, runs["a"]], "steps.count>9999", None)


def test_only_findings_pass_while_the_job_runs(machine):
    job = gpu_job("hold(0, GIB); input()")
    machine.start(PROGRAM, "-q", *job, stdin=subprocess.PIPE)
    machine.latest_when(lambda summary: summary["peak_gpu_memory_bytes"], "the job's memory")
    result = machine.call("show", "--fail-if=hang", "--fail-if=gpu-leak")
    assert result.returncode == 0
    assert "passed so far" in result.stderr
    judge(machine, [machine.store], "peak_gpu_memory_bytes>1TiB", "is still being written")


def test_several_gates_and_runs(machine, runs):
    gates = ["--fail-if=tags.batch>8", "--fail-if=damaged", "--fail-if=steps.count>2"]
    result = machine.call("show", "--json", runs["a"], runs["b"], *gates)
    assert result.returncode == 3
    assert len([json.loads(line) for line in result.stdout.splitlines()]) == 2
    named = [line.split(": ")[1] for line in result.stderr.splitlines()]
    assert named == [str(runs[name]) for name in "abb"]
    assert machine.call("show", runs["a"], "nothing", *gates).returncode == 1

    result = machine.call("compare", "--json", runs["a"], runs["b"], *gates)
    verdicts = json.loads(result.stdout)["gates"]
    assert [gate["failed"] for gate in verdicts] == [True, False, True]
    assert verdicts[0]["message"] == "tags.batch is 16 in B"
