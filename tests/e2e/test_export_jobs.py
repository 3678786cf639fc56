"""`export` and Python's `open` on a job of several recordings, against the job's summary."""

import json
import subprocess

import pytest
from pytest import approx

import trace_processor
from exports import PROBLEMS, curves_in, entries_of, exported, lines_of
from harness import BUILD, GIB, python
from ranks import made_up_job, rank_job, run_ranks

pytestmark = pytest.mark.xdist_group("export")

OPENED = """
    import gputime, json, os, sys
    run = gputime.open(*sys.argv[1:])
    os.chdir("/")
    marks_of = lambda run: [(m.elapsed_s, m.rank, m.gpu_memory_bytes) for m in run.marks]
    memory, metrics, spans = map(run.to_pandas, ("memory", "metrics", "spans"))
    energy = metrics[metrics.metric == "gpu.energy"].groupby("hostname", observed=True).value.sum()
    print(json.dumps({
        "id": eval(repr(run)).summary["id"], "gpus": len(run.summary["gpus"]), "text": str(run),
        "peaks": memory.max(numeric_only=True).to_dict(), "energy": energy.to_dict(),
        "marks": marks_of(run), "marks_of_first": marks_of(gputime.open(run.path)),
        "ranks": sorted(set(spans["rank"].tolist())),
    }))
"""


@pytest.fixture
def job(machine):
    return made_up_job(machine.directory / "job", nodes=3, ahead={1: 40, 2: -7})


def opened(machine, *name):
    environment = {**machine.env, "PYTHONPATH": str(BUILD / "python")}
    command = [*python(OPENED), *name]
    result = subprocess.run(command, env=environment, cwd=machine.directory, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)


def test_entries_are_of_every_node_on_the_jobs_clock(machine, job):
    summary, entries, lines = (
        machine.json("show", job),
        entries_of(machine, job),
        lines_of(machine, job),
    )
    energy = entries[entries.metric == "gpu.energy"].groupby("hostname").value.sum()
    assert dict(energy) == approx({node["hostname"]: node["energy_j"] for node in summary["nodes"]})
    assert list(entries[entries.name == "xid"].time) == [xid["time"] for xid in summary["xids"]]
    assert set(entries[entries.type == "step"]["rank"]) == set(range(6))
    assert entries[entries.metric == "job.host.memory"]["rank"].isna().all()
    assert [line["id"] for line in lines if line["type"] == "recording"] == [
        each["id"] for each in summary["recordings"]
    ]
    assert [line["type"] for line in lines if line["type"] in ("run", "end")] == ["run", "end"]
    assert set(entries_of(machine, job / "1.gputime").hostname) == {"node001"}

    (job / "2.gputime").unlink()
    assert "lacks 1 recording" in machine.call("export", job, "-o", "two.csv").stderr


def test_the_viewers_keep_the_nodes_apart(machine, job):
    summary = machine.json("show", job)
    problems, peaks, ranks = trace_processor.ask(
        exported(machine, job, "--format", "perfetto").encode(),
        PROBLEMS,
        """select process.name, max(value) from counter
           join process_counter_track track on track_id = track.id join process using (upid)
           where track.name = 'job.gpu.memory B' group by upid order by 1""",
        """select process.name from slice join thread_track on track_id = thread_track.id
           join thread using (utid) join process using (upid)
           where category = 'step' group by upid order by 1""",
    )
    assert problems == []
    assert peaks == [
        (f"{gpu['hostname']}: GPU {gpu['index']} ({gpu['name']})", gpu["peak_memory_bytes"])
        for gpu in summary["gpus"]
    ]
    assert ranks == [(f"node00{rank // 2}: rank {rank}",) for rank in range(6)]

    exported(machine, job, "--format", "tensorboard", "-o", "logs", "--metric", "gpu.power")
    (curves,) = curves_in(machine.directory / "logs").values()
    assert {tag: points[-1][0] for tag, points in curves.items()} == {
        f"gpu.power/node {node}, GPU {gpu}": summary["steps"]["count"]
        for node in range(3)
        for gpu in range(2)
    }


def test_python_adds_up_the_nodes(machine, job):
    summary, told = machine.json("show", job), opened(machine, "job")
    assert (told["id"], told["gpus"], told["ranks"]) == (summary["id"], 6, list(range(6)))
    assert told["peaks"]["gpu_memory_bytes"] == summary["peak_gpu_memory_bytes"]
    assert told["peaks"]["host_memory_bytes"] == summary["host"]["peak_memory_bytes"]
    assert told["peaks"]["machine_memory_bytes"] == summary["host"]["machine_peak_memory_bytes"]
    assert told["energy"] == approx({n["hostname"]: n["energy_j"] for n in summary["nodes"]})
    assert told["marks"] == sorted(told["marks"]) and "node002 GPU 1, job" in told["text"]
    first = told["marks_of_first"]
    assert first and told["marks"][::3] == [[time, rank, 3 * held] for time, rank, held in first]


def test_ranks_on_one_gpu_count_it_once_and_their_shares_each(machine):
    job = "await_first_list(); meet('ready'); keep(0, (rank + 1) * GIB); meet('held')\n"
    job += "time.sleep(0.5); meet('done')"
    run_ranks(machine, 2, *rank_job(job))
    summary, entries, told = machine.json("show"), entries_of(machine), opened(machine)
    assert entries[entries.metric == "gpu.energy"].value.sum() == approx(summary["energy_j"])
    shares = entries[entries.metric == "job.gpu.memory"].groupby("rank").value.max()
    assert dict(shares) == {0: GIB, 1: 2 * GIB}
    assert told["peaks"]["gpu_memory_bytes"] == told["peaks"]["device_memory_bytes"] == 3 * GIB
