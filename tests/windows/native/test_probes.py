"""The library and the Python package, inside a Windows job."""

import json
import sys

from desktop import GIB, gpu_job, python

SPAWNER = """
import multiprocessing, threading, gputime

def work(name):
    with gputime.phase(name):
        gputime.mark(name)

if __name__ == "__main__":
    for helper in (
        multiprocessing.Process(target=work, args=("child",)),
        threading.Thread(target=work, args=("thread 日本",)),
    ):
        helper.start()
        helper.join()
    for _ in range(50):
        with gputime.phase("train"):
            gputime.step(samples=8)
"""


def counts_of(summary):
    return {phase["name"]: phase["count"] for phase in summary["phases"]}


def test_marks_phases_and_steps_of_threads_and_spawned_children(desktop):
    desktop.add_package()
    (desktop.directory / "train.py").write_text(SPAWNER, encoding="utf-8")
    summary = desktop.run(sys.executable, "train.py").summary
    assert counts_of(summary) == {"child": 1, "thread 日本": 1, "train": 50}
    assert [mark["name"] for mark in summary["marks"]] == ["child", "thread 日本"]
    assert summary["steps"]["count"] == 50


def test_a_job_that_is_terminated_keeps_its_last_mark(desktop):
    desktop.add_package()
    job = "import gputime, os; gputime.mark('last'); os.kill(os.getpid(), 9)"
    assert desktop.run(*python(job), status=9).summary["marks"][0]["name"] == "last"


def test_the_hooks_leave_no_trace_and_say_when_they_are_shut_out(desktop):
    job = python("import sys; print(sys.path)")
    run = desktop.run(*job)
    assert run.stdout == desktop.execute(job).stdout
    assert run.summary["hooks"]["status"] == "unused"
    isolated = desktop.run(sys.executable, "-I", "-c", "pass")
    assert isolated.summary["hooks"]["status"] == "not-attached"


def test_a_hang_is_told_with_its_stack(desktop):
    desktop.add_package()
    script = "import gputime, sys\ndef stuck():\n    sys.stdin.read()\ngputime.step()\nstuck()\n"
    (desktop.directory / "train.py").write_text(script)
    wrapper = desktop.start("--hang-after", "1", sys.executable, "train.py")
    assert "seems to hang" in wrapper.stderr.readline() + wrapper.stderr.readline()
    _, rest = wrapper.communicate(timeout=60)
    assert wrapper.returncode == 0
    assert "train.py" in rest and "stuck" in rest


def test_a_script_records_itself(desktop):
    desktop.add_package()
    script = """
        import gputime, json
        with gputime.record("own.gputime") as run:
            hold_until_listed(2 * GIB)
            gputime.mark("held")
        again = gputime.open("own.gputime")
        print(json.dumps([run.summary, again.marks[0].name, gputime.gpus()[0]["name"]]))
    """
    result = desktop.execute(gpu_job(script))
    assert (result.returncode, result.stderr) == (0, "")
    summary, mark, name = json.loads(result.stdout)
    assert (summary["peak_gpu_memory_bytes"], summary["complete"]) == (2 * GIB, True)
    assert (mark, name) == ("held", "Simulated H100 80GB")


def test_the_module_runs_the_program(desktop):
    desktop.add_package()
    job = python("import _winapi; print('out', flush=True); _winapi.ExitProcess(0xC0000409)")
    result = desktop.execute([sys.executable, "-m", "gputime", "-q", *job])
    assert (result.returncode, result.stdout) == (0xC0000409, "out\n")


def test_the_c_library_records(desktop):
    job = """
        import ctypes, os
        library = ctypes.CDLL(os.environ["NVTX_INJECTION64_PATH"])
        assert library.gputime_is_recording()
        library.gputime_phase_begin(b"from C")
        library.gputime_phase_end()
    """
    assert counts_of(desktop.run(*python(job)).summary) == {"from C": 1}


def test_nvtx_takes_utf_16_and_a_name_that_is_registered_twice(desktop):
    """The second name is freed. Windows ends a process that gives it to the wrong heap."""
    job = """
        import os
        from ctypes import *
        library = CDLL(os.environ["NVTX_INJECTION64_PATH"])
        CORE, DOMAINS, SLOTS = 1, 5, 16
        slots = {module: (c_void_p * SLOTS)() for module in (CORE, DOMAINS)}
        tables = {
            module: (c_void_p * SLOTS)(*(addressof(row) + 8 * i for i in range(SLOTS)))
            for module, row in slots.items()
        }

        @CFUNCTYPE(c_int, c_int, POINTER(c_void_p), POINTER(c_uint))
        def get_table(module, table, size):
            table[0], size[0] = addressof(tables[module]), SLOTS
            return 1

        exports = (c_void_p * 2)(16, cast(get_table, c_void_p))
        get_exports = CFUNCTYPE(c_void_p, c_uint)(lambda _: addressof(exports))
        assert library.InitializeInjectionNvtx2(get_exports)

        create_domain = CFUNCTYPE(c_void_p, c_char_p)(slots[DOMAINS][12])
        domain = create_domain(b"NCCL")
        assert create_domain(b"NCCL") == domain
        # Wine forgives, so ask the heap. Visual Studio's runtime has none of its own.
        if hasattr(windll.ntdll, "wine_get_version"):
            cdll.msvcrt._get_heap_handle.restype = c_void_p
            heap = c_void_p(cdll.msvcrt._get_heap_handle())
            assert windll.kernel32.HeapValidate(heap, 0, c_void_p(domain))
        CFUNCTYPE(c_int, c_wchar_p)(slots[CORE][10])("größe 😀")
        CFUNCTYPE(c_int)(slots[CORE][11])()
    """
    assert counts_of(desktop.run(*python(job)).summary) == {"größe 😀": 1}
