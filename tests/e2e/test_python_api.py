"""record(), open(), gpus(), the plots and the notebook, in a Python that has the package."""

import html
import json
import re
import signal
import subprocess

import nbclient
import nbformat
from pytest import approx

from harness import BUILD, GIB, MIB, PROGRAM, ROOT, gpu_job, phases_of


def with_package(machine, **variables):
    return {**machine.env, "PYTHONPATH": f"{machine.env['PYTHONPATH']}:{BUILD}/python", **variables}


def script(machine, code, prefix=(), status=0):
    """Returns what the code passes to tell(), and what it printed."""
    command = gpu_job(code)
    command[-1] = (
        "import gputime, json\n"
        "def tell(**values): json.dump(values, open('told.json', 'w'))\n" + command[-1]
    )
    environment = with_package(machine, MPLBACKEND="agg")
    result = subprocess.run(
        [*prefix, *command], env=environment, cwd=machine.directory, capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    told = machine.directory / "told.json"
    return json.loads(told.read_text()) if told.exists() else None, result


def test_record_gives_the_summary_the_marks_the_tables_and_the_plots(machine):
    machine.simulate(2).neighbour(1, 10 * GIB, pid=1)
    told, result = script(
        machine,
        """
        hold(1, 2 * GIB)
        with gputime.record("r.gputime", tags={"batch": 32}, interval=0.05, price=2) as run:
            await_first_list()
            time.sleep(0.3)
            gputime.mark("low")
            time.sleep(0.3)
            with gputime.phase("$grow$"):
                ballast = b"x" * (300 * MIB)
                hold(1, 20 * GIB)
                settle(), time.sleep(0.5)
                gputime.mark("$\\\\high$")
                time.sleep(0.3)
            gputime.step(4), gputime.step(4)
            is_running = run.summary["running"]
        gputime.mark("too late")
        print(run)

        def panels(figure):
            figure.savefig("plot.png")
            return {
                axes.get_title(): {at.get_label(): at.get_xydata().tolist() for at in axes.lines}
                for axes in figure.axes
            }
        import numpy
        from gputime._plot import visible_places
        long = numpy.arange(500_003) % 7.0
        long[[1234, 1235, 1236, 499_999]] = 9, -1, numpy.nan, 8
        kept = set(visible_places(long).tolist())
        assert len(kept) <= 10_000 and kept >= {0, 1234, 1235, 1236, 499_999, 500_002}
        names = ("r.gputime", run.summary["id"], None)
        tables = ("memory", "marks", "spans", "metrics")
        tell(
            summary=run.summary, is_running=is_running,
            variable=os.environ.get("GPUTIME_CHANNEL"),
            marks=[mark._asdict() for mark in run.marks],
            reopened=[gputime.open(name).marks == run.marks for name in names],
            tables={name: run.to_pandas(name).to_dict("list") for name in tables},
            by_time=panels(run.plot()), by_mark=panels(run.plot("mark")),
            some_time=panels(run.plot(start=0.1, end=0.25)),
            some_marks=panels(run.plot("mark", start=1)),
        )
    """,
    )
    summary, (low, high), tables = told["summary"], told["marks"], told["tables"]
    ram = summary["host"]["machine_memory_total_bytes"]
    assert summary["price_per_gpu_hour"] == 2
    assert summary == machine.json("show") and told["is_running"] and told["reopened"] == [True] * 3
    assert (summary["complete"], summary["exit_code"], summary["tags"]) == (
        True,
        None,
        {"batch": "32"},
    )
    assert (summary["peak_gpu_memory_bytes"], summary["host"]["peak_processes"] <= 2) == (
        20 * GIB,
        True,
    )
    assert (phases_of(summary)["$grow$"]["count"], told["variable"]) == (1, None)

    assert (low["name"], low["gpu_memory_bytes"], low["device_memory_bytes"]) == (
        "low",
        2 * GIB,
        12 * GIB,
    )
    assert (high["gpu_memory_bytes"], high["device_memory_bytes"]) == (20 * GIB, 30 * GIB)
    assert high["rss_bytes"] - low["rss_bytes"] == approx(300 * MIB, abs=5 * MIB)
    assert high["rss_bytes"] < high["machine_memory_bytes"] < ram
    assert high["time"] == approx(summary["started_at"] + high["elapsed_s"])
    assert high["allocated_bytes"] is None

    lines = {line.split("  ")[0]: " ".join(line.split()) for line in result.stdout.splitlines()}
    assert lines["GPU 1, job"].endswith(
        "2,147,483,648 2.0 GiB 2.5 % 21,474,836,480 20.0 GiB 25.0 %"
    )
    assert lines["GPU 1, all processes"].endswith("15.0 % 32,212,254,720 30.0 GiB 37.5 %")
    assert f"{summary['host']['peak_memory_bytes']:,}" in lines["host, job"]
    assert "GPU 0, job" not in lines

    assert tables["marks"]["name"] == ["low", "$\\high$"]
    assert tables["marks"]["gpu_memory_percent"] == [2.5, 25]
    assert tables["memory"]["elapsed_s"] == sorted(tables["memory"]["elapsed_s"])
    assert len(tables["memory"]["name"]) > 10 and "low" in tables["memory"]["name"]
    assert list(zip(tables["spans"]["name"], tables["spans"]["is_step"])) == [
        ("$grow$", False),
        ("step", True),
    ]
    assert tables["spans"]["duration_s"][0] == approx(
        phases_of(summary)["$grow$"]["total_s"], abs=1e-6
    )
    rows = list(zip(*(tables["metrics"][key] for key in ("metric", "gpu", "phase", "max"))))
    assert max(row[3] for row in rows if row[:2] == ("gpu.memory.used", 1)) == 30 * GIB
    assert [row[2:] for row in rows if row[0] == "phase.count"] == [("$grow$", 1)]

    titles = [
        f"{kind} memory ({unit})" for kind in ("Host", "GPU") for unit in ("bytes", "percent")
    ]
    assert list(told["by_time"]) == list(told["by_mark"]) == titles
    assert max(y for _, y in told["by_time"]["GPU memory (bytes)"]["job"] if y == y) == 20 * GIB
    assert told["by_mark"]["GPU memory (percent)"]["job"] == [[0, 2.5], [1, 25]]
    assert told["by_mark"]["Host memory (percent)"]["process RSS"][1] == approx(
        [1, 100 * high["rss_bytes"] / ram]
    )
    assert told["some_marks"]["GPU memory (bytes)"]["all processes"] == [[1, 30 * GIB]]
    assert all(0.1 <= x <= 0.25 for x, _ in told["some_time"]["Host memory (bytes)"]["job"])


def test_an_exception_passes_through_and_the_run_is_whole(machine):
    told, _ = script(
        machine,
        """
        try:
            with gputime.record() as run:
                gputime.mark("before")
                raise KeyError("the job's own")
        except KeyError as error:
            tell(error=error.args, complete=run.summary["complete"], marks=len(run.marks))
    """,
    )
    assert told == {"error": ["the job's own"], "complete": True, "marks": 1}


def test_recordings_repeat_and_nest_also_under_the_wrapper(machine):
    told, _ = script(
        machine,
        """
        names = lambda run: [mark.name for mark in run.marks]
        gputime.mark("a")
        with gputime.record() as outer:
            gputime.mark("b")
            with gputime.phase("around"), gputime.record() as inner:
                gputime.mark("c")
        repeated = []
        for turn in range(6):
            run = gputime.record()
            gputime.mark(str(turn)), gputime.step()
            run.stop(), run.stop()
            repeated.append([names(run), run.summary["steps"]["count"]])
        tell(outer=names(outer), inner=names(inner), repeated=repeated,
             losses=inner.summary["probes"])
    """,
        prefix=[PROGRAM, "--summary=wrapper.json"],
    )
    wrapper = json.loads((machine.directory / "wrapper.json").read_text())
    assert (told["outer"], told["inner"], told["losses"]["phases_unbalanced"]) == (
        ["b", "c"],
        ["c"],
        0,
    )
    assert told["repeated"] == [[[str(turn)], 1] for turn in range(6)]
    assert "".join(mark["name"] for mark in wrapper["marks"]) == "abc012345"


def test_children_mark_too_but_cannot_end_the_recording(machine):
    told, result = script(
        machine,
        """
        with gputime.record() as run:
            if os.fork() == 0:
                gputime.mark("forked")
                sys.exit()
            os.wait()
            child("import gputime; gputime.mark('spawned')").wait()
            gputime.mark("parent")
        try:
            os.wait()
        except ChildProcessError:
            tell(names=[mark.name for mark in run.marks])
    """,
    )
    assert (told["names"], result.stderr) == (["forked", "spawned", "parent"], "")


def test_spawned_children_get_the_hooks_and_an_earlier_nvtx_range_is_cut(machine):
    told, _ = script(
        machine,
        """
        import nvtx
        before, earlier = dict(os.environ), nvtx.start_range("epoch")
        with gputime.record() as run:
            nvtx.end_range(earlier)
        tell(summary=run.summary, is_restored=before == dict(os.environ))
    """,
        prefix=[PROGRAM],
    )
    assert told["is_restored"] and told["summary"]["hooks"]["notices"] == []
    assert phases_of(told["summary"])["epoch"]["total_s"] <= told["summary"]["duration_s"]

    code = """
        with gputime.record():
            tell(status=child("sys.exit('_gputime_probe' not in sys.modules)").wait())
    """
    assert script(machine, code)[0] == {"status": 0}


def test_sigkill_leaves_a_whole_recording(machine):
    code = "gputime.record(); time.sleep(0.5); gputime.mark('last'); os.kill(os.getpid(), 9)"
    script(machine, code, status=-signal.SIGKILL)
    summary = machine.latest_when(lambda summary: summary["complete"], "the end")
    assert [mark["name"] for mark in summary["marks"]] == ["last"]


def test_bad_input_names_its_remedy(machine):
    (machine.directory / "train.py").write_text("precious")
    told, _ = script(
        machine,
        """
        with gputime.record() as run:
            pass
        errors = []
        for attempt in (
            lambda: gputime.record(interval=0), lambda: gputime.record(gpus="all"),
            lambda: gputime.record("train.py"), lambda: gputime.open("train.py"),
            lambda: gputime.open("--missing"), lambda: run.plot("mark"), lambda: run.plot("step"),
            lambda: run.plot(start=99), lambda: run.to_pandas("all"),
            lambda: sys.modules.update(pandas=None) or run.to_pandas(),
        ):
            try:
                attempt()
            except (gputime.Error, ValueError, ImportError) as error:
                errors.append(str(error))
        tell(errors=errors)
    """,
    )
    expected = [
        *("from 0.01 to 3600", "indices or UUIDs", "train.py", "not a gputime recording"),
        *("--missing", "has 0 marks", '"time" or "mark"', "nothing to plot from 99", '"spans"'),
        "pip install pandas",
    ]
    assert len(told["errors"]) == len(expected)
    assert [error for error, part in zip(told["errors"], expected) if part not in error] == []
    assert not any("for-python" in error for error in told["errors"])
    assert (machine.directory / "train.py").read_text() == "precious"


def test_without_a_driver_the_host_is_recorded_and_the_gpu_is_unknown(machine):
    machine.sim.set(init_error=9)
    told, result = script(
        machine,
        """
        with gputime.record() as run:
            gputime.mark()
        print(run)
        try:
            gputime.gpus()
        except gputime.Error as error:
            tell(mark=run.marks[0]._asdict(), error=str(error), page=run._repr_html_())
    """,
    )
    assert told["mark"]["gpu_memory_bytes"] is told["mark"]["device_memory_bytes"] is None
    assert re.search(r"^GPU( +n/a){6}$", result.stdout, re.MULTILINE)
    assert "driver" in told["error"] and told["error"] in result.stdout
    page = html.unescape(told["page"].partition('srcdoc="')[2].partition('"')[0])
    assert page.lower().startswith("<!doctype html>") and page.rstrip().endswith("</html>")


def test_gpus_gives_current_readings(machine):
    sim = machine.simulate(2)
    sim.set_gpu(0, temperature_c=41), sim.neighbour(0, 3 * GIB, pid=1)
    told, _ = script(
        machine,
        """
        hold(1, 5 * GIB), load(1, 1), time.sleep(1.5)
        tell(gpus=gputime.gpus(), pid=os.getpid())
    """,
    )
    first, second = told["gpus"]
    assert (first["index"], first["temperature_c"], first["utilization_percent"]) == (0, 41, 0)
    assert (second["utilization_percent"], second["power_w"]) == (100, approx(670, abs=5))
    assert (second["memory_used_bytes"], second["memory_total_bytes"]) == (5 * GIB, 80 * GIB)
    assert [(entry["pid"], entry["memory_bytes"]) for entry in second["processes"]] == [
        (told["pid"], 5 * GIB)
    ]
    assert not machine.store.exists()


def execute(machine, notebook):
    client = nbclient.NotebookClient(notebook, timeout=300, allow_errors=True)
    environment = with_package(machine, OMP_NUM_THREADS="1", IPYTHONDIR=str(machine.directory))
    client.execute(env=environment, cwd=str(ROOT / "examples"))
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_the_example_notebook_and_the_magic(machine):
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    own_cells = sum(cell.cell_type == "code" for cell in notebook.cells)
    notebook.cells += map(
        nbformat.v4.new_code_cell,
        [
            "import json; print(json.dumps([run.summary, evaluation.summary]))",
            "%%gputime\nanswer = 6 * 7\ngputime.mark('in a cell')\nanswer",
            "%%gputime failed\nraise KeyError('own')",
            "%%gputime --what\npass",
            "print(answer, gputime_run.marks[0].name, failed.summary['complete'])",
            "run.plot()",
            "figure = run.plot()",
        ],
    )
    outputs = execute(machine, notebook)
    example = [output for cell in outputs[:own_cells] for output in cell]
    told, valued, failed, misused, after, *plotted = outputs[own_cells:]
    kinds = [kind for output in example for kind in output.get("data", {})]
    assert [output for output in example if output.output_type == "error"] == []
    assert kinds.count("image/png") == 2
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in example) == 2

    training, evaluation = json.loads(told[0].text)
    counts = {name: phase["count"] for name, phase in phases_of(training).items()}
    assert (training["steps"]["count"], training["steps"]["samples"]) == (32, 4096)
    assert [counts[name] for name in ("epoch", "forward", "backward", "optimizer")] == [
        2,
        32,
        32,
        32,
    ]
    assert phases_of(evaluation)["forward"]["count"] == 16

    assert valued[-1].data["text/plain"] == "42"
    assert [output.output_type for output in failed] == ["display_data", "error"]
    assert failed[1].ename == "KeyError"
    assert "takes only the name of a variable" in str(misused)
    assert after[0].text == "42 in a cell True\n"
    assert [["image/png" in output.data for output in cell] for cell in plotted] == [[True]] * 2
