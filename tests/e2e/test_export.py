"""`export`, read back by pandas, by a second reader of the recording, and by Perfetto."""

import csv
import io
import json
import os
import shutil
import subprocess
from collections import Counter

import pandas as pd
import pytest

import trace_processor
from exports import exported, lines_of
from format_reader import Recording
from harness import BUILD, GIB, PROGRAM, ROOT, Machine, gpu_job, require

pytestmark = pytest.mark.xdist_group("export")

AWKWARD_NAMES = ['=HYPERLINK("x")', "+1", "-2", "@a", " =3", "a;=4", 'b,"c"\nd', "é\x1b[2J"]
STEPS = 12
COLUMNS = (
    "type,time,elapsed_s,duration_s,hostname,gpu,rank,pid,name,source,metric,value,min,max,unit,"
    "rss_bytes,allocated_bytes,reserved_bytes,message,mig"
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("export"))
    machine.simulate(2)
    machine.env.update(PYTHONPATH=f"{BUILD}/python:{ROOT}/tests/sim", RANK="3")
    job = gpu_job(f"""
        import gputime
        await_first_list()
        hold(1, 3 * GIB)
        settle()
        for _ in range({STEPS}):
            with gputime.phase("outer"), gputime.phase("inner"):
                time.sleep(0.02)
            gputime.step()
        for name in {AWKWARD_NAMES!r}:
            gputime.mark(name)
    """)
    machine.summary = machine.run("-o", "run.gputime", "--tag", "a=b", *job).summary
    return machine


def test_csv_has_every_reading_of_the_recording(recorded):
    text = exported(recorded, "--format", "csv")
    assert text.startswith(COLUMNS + "\n")
    entries = pd.read_csv(io.StringIO(text))
    readings = entries[entries.type == "reading"].fillna({"gpu": -1})
    stored = Recording(recorded.directory / "run.gputime").series
    assert len(readings) == sum(map(len, stored.values()))
    for (metric, gpu), rows in readings.groupby(["metric", "gpu"]):
        found = zip(
            rows.elapsed_s, rows.elapsed_s + rows.duration_s, rows.value, rows["min"], rows["max"]
        )
        assert list(found) == [pytest.approx(point, abs=1e-9) for point in stored[metric, gpu]]
    start = recorded.summary["started_at"]
    assert list(entries.time - entries.elapsed_s) == pytest.approx([start] * len(entries), abs=1e-5)


def test_entries_name_their_process_phase_and_rank(recorded):
    entries = pd.read_csv(io.StringIO(exported(recorded, "--format", "csv")))
    (process,) = recorded.summary["processes"]
    held = entries[entries.metric == "process.gpu.memory"]
    assert (set(held.pid), set(held.gpu), held.value.max()) == ({process["pid"]}, {1}, 3 * GIB)
    phases = entries[entries.type == "phase"]
    assert Counter(zip(phases.name, phases.source, phases["rank"])) == {
        ("outer", "manual", 3): STEPS,
        ("inner", "manual", 3): STEPS,
    }
    totals = {phase["name"]: phase["total_s"] for phase in recorded.summary["phases"]}
    assert dict(phases.groupby("name").duration_s.sum()) == pytest.approx(totals, abs=1e-4)
    counted = entries[entries.metric == "phase.count"].groupby("name").value.sum()
    assert dict(counted) == {"outer": STEPS, "inner": STEPS}


def test_names_are_no_formulas_in_a_spreadsheet(recorded):
    text = exported(recorded, "--format", "csv")
    names = [row["name"] for row in csv.DictReader(io.StringIO(text)) if row["type"] == "mark"]
    assert names[:7] == [*(f"'{name}" for name in AWKWARD_NAMES[:5]), "a;'=4", 'b,"c"\nd']
    assert "\x1b" not in names[7]


def test_json_lines_agree_with_the_csv_and_the_summary(recorded):
    lines, summary = lines_of(recorded), recorded.summary
    for key in ("id", "kind", "command", "tags", "started_at"):
        assert lines[0][key] == summary[key]
    assert lines[-1] == {
        "type": "end",
        "duration_s": summary["duration_s"],
        "exit_code": 0,
        "signal": None,
    }
    of = lambda kind: [line for line in lines if line["type"] == kind]  # noqa: E731
    assert [gpu["uuid"] for gpu in of("gpu")] == [gpu["uuid"] for gpu in summary["gpus"]]
    assert [(process["gpu"], process["in_job"]) for process in of("process")] == [(1, True)]
    assert [mark["name"] for mark in of("mark")] == AWKWARD_NAMES

    table = pd.read_csv(io.StringIO(exported(recorded, "--format", "csv")))
    entries = pd.DataFrame([line for line in lines if "elapsed_s" in line])
    numbers = [name for name in table.select_dtypes("number") if name in entries]
    pd.testing.assert_frame_equal(entries[numbers].astype(float), table[numbers].astype(float))
    documentation = (ROOT / "docs/reference/files.md").read_text()
    assert {key for line in lines for key in line if f"`{key}`" not in documentation} == set()


def test_perfetto_reads_counters_phases_steps_and_marks(recorded):
    trace = exported(recorded, "--format", "perfetto").encode()
    problems, peaks, slices, marks, length = trace_processor.ask(
        trace,
        "select name, value from stats where severity != 'info' and value > 0",
        """select process.name, max(value) from counter
           join process_counter_track track on track_id = track.id join process using (upid)
           where track.name = 'job.gpu.memory B' group by 1 order by 1""",
        """select process.name, category, slice.name, depth, count(*) from slice
           join thread_track on track_id = thread_track.id join thread using (utid)
           join process using (upid) where category != 'run' group by 1, 2, 3, 4 order by 3""",
        "select name from slice where category = 'mark' order by id",
        "select dur / 1e9 from slice where category = 'run'",
    )
    assert problems == []
    names = [f"GPU {gpu['index']} ({gpu['name']})" for gpu in recorded.summary["gpus"]]
    assert peaks == [(names[0], 0), (names[1], 3 * GIB)]
    assert slices == [
        ("rank 3", "phase", "inner", 1, STEPS),
        ("rank 3", "phase", "outer", 0, STEPS),
        ("rank 3", "step", "step", 0, STEPS - 1),
    ]
    assert (marks[:7], len(marks)) == ([(name,) for name in AWKWARD_NAMES[:7]], 8)
    assert length == [(pytest.approx(recorded.summary["duration_s"], abs=0.002),)]


def test_perfetto_keeps_a_training_run_whole(machine):
    subprocess.run([BUILD / "made_up_training", machine.directory / "r", "30", "2"], check=True)
    lines, summary = lines_of(machine, "r"), machine.json("show", "r")
    problems, slices, energy = trace_processor.ask(
        exported(machine, "r", "--format", "perfetto").encode(),
        "select name, value from stats where severity != 'info' and value > 0",
        "select category, count(*) from slice where category != 'run' group by 1",
        """select sum(value * span) / 1e9 from (
             select value, lead(ts, 1, 30e9) over (partition by track_id order by ts) - ts span
             from counter join track on track_id = track.id where name = 'gpu.energy J/s')""",
    )
    assert problems == []
    kinds = ("step", "phase", "mark", "event", "peak")
    assert dict(slices) == Counter(line["type"] for line in lines if line["type"] in kinds)
    assert energy == [(pytest.approx(summary["energy_j"], rel=0.001),)]


def test_the_locale_changes_nothing(recorded, tmp_path):
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    require(shutil.which("localedef"), "localedef")
    (tmp_path / "charmap").write_text("CHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n")
    making = ["localedef", "-c", "-i", "./source", "-f", "./charmap", "./commas"]
    subprocess.run(making, cwd=tmp_path, capture_output=True)
    german = {
        **recorded.env,
        "LC_ALL": "",
        "LANG": "C",
        "LC_CTYPE": "C.UTF-8",
        "LC_NUMERIC": "commas",
        "LOCPATH": str(tmp_path),
    }
    assert subprocess.check_output(["printf", "%.1f", "1"], env=german) == b"1,0"
    for form in ("csv", "jsonl", "perfetto"):
        output = subprocess.check_output([PROGRAM, "export", "--format", form], env=german)
        assert output.decode() == exported(recorded, "--format", form)


def test_output_replaces_only_an_earlier_export(recorded):
    directory = recorded.directory
    for name, form in ("a.csv", "csv"), ("a.jsonl", "jsonl"), ("a.json", "perfetto"):
        (directory / name).write_text(exported(recorded, "--format", form)[:100])
        assert exported(recorded, "-o", name) == ""
        assert (directory / name).read_text() == exported(recorded, "--format", form)
    (directory / "mine.csv").write_text("type,time\n")
    (directory / "link.csv").symlink_to("run.gputime")
    for name in ("mine.csv", "run.gputime", "link.csv"):
        before = (directory / name).read_bytes()
        result = recorded.call("export", "--format", "csv", "-o", name)
        assert (result.returncode, (directory / name).read_bytes()) == (1, before)
        assert "is not a gputime export" in result.stderr


def test_failure_leaves_the_earlier_export(recorded):
    exported(recorded, "-o", "b.csv")
    before = (recorded.directory / "b.csv").read_bytes(), set(os.listdir(recorded.directory))
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    assert "File too large" in recorded.call("export", "-o", "b.csv", prefix=limited).stderr
    assert "not a gputime recording" in recorded.call("export", "b.csv", "-o", "b.csv").stderr
    assert (
        (recorded.directory / "b.csv").read_bytes(),
        set(os.listdir(recorded.directory)),
    ) == before
    full = recorded.call("export", "--format", "csv", "-o", "/dev/full")
    assert (full.returncode, "No space left" in full.stderr) == (1, True)


def test_cut_or_damaged_recording_gives_what_there_is(recorded, machine):
    whole = (recorded.directory / "run.gputime").read_bytes()
    (machine.directory / "cut").write_bytes(whole[:-20])
    assert lines_of(machine, "cut") == lines_of(recorded)[:-1]
    (machine.directory / "damaged").write_bytes(whole[:30] + b"!!" + whole[32:])
    result = machine.call("export", "damaged", "--format", "perfetto")
    assert (result.returncode, "is damaged" in result.stderr) == (0, True)
    assert any(event["name"] == "inner" for event in json.loads(result.stdout)["traceEvents"])
