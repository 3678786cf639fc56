"""gputime.h from real C programs, and NVTX through NVIDIA's own headers."""

import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest
from pytest import approx

from format_reader import Recording
from harness import GIB, MIB, c_program, phases_of, require

MARK = 10


def marks_of(machine):
    (path,) = machine.store.iterdir()
    return Recording(path).records[MARK]


def test_marks_phases_and_steps(machine):
    program = c_program(
        machine,
        """
        gputime_mark("start");
        memset(malloc(200 << 20), 1, 200 << 20);
        gputime_mark_memory(GPUTIME_HERE, 1LL << 30, 3LL << 30);
        double times[6], inner = 0;
        for (int step = 0; step < 6; step++) {
            gputime_phase_begin("outer");
            double began = now();
            gputime_phase_begin("inner");
            usleep(step == 3 ? 200000 : 20000);
            gputime_phase_end();
            inner += now() - began;
            usleep(10000);
            gputime_phase_end();
            gputime_step(32);
            times[step] = now();
        }
        printf("%d %f", gputime_is_recording(), inner);
        for (int step = 0; step < 6; step++)
            printf(" %f", times[step]);
    """,
    )
    run = machine.run(program)
    is_recording, inner, *times = map(float, run.stdout.split())
    durations = sorted(later - earlier for earlier, later in zip(times, times[1:]))
    phases, (start, here) = phases_of(run.summary), run.summary["marks"]

    assert is_recording
    assert [(phase["count"], phase["source"]) for phase in phases.values()] == [(6, "manual")] * 2
    assert 0.3 <= phases["inner"]["total_s"] <= inner + 1e-5
    assert phases["outer"]["total_s"] >= inner + 0.06
    assert phases["inner"]["peak_allocated_bytes"] is None
    assert run.summary["steps"] == {
        "count": 6,
        "median_s": approx(durations[2], abs=0.01),
        "source": "manual",
        "samples": 192,
        "samples_per_s": approx(160 / sum(durations), rel=0.05),
        **dict.fromkeys(["tokens", "tokens_per_s", "batch_size"]),
    }
    assert here["name"].rpartition("/")[2].startswith("job.c:")
    assert here["max_rss_bytes"] - start["max_rss_bytes"] == approx(200 * MIB, abs=2 * MIB)
    assert (here["max_allocated_bytes"], here["max_reserved_bytes"]) == (GIB, 3 * GIB)
    assert (start["max_allocated_bytes"], start["max_reserved_bytes"]) == (None, None)
    assert "steps 6, median" in run.prose
    assert "phase count host time outer 6" in run.prose
    assert machine.json("show")["phases"] == run.summary["phases"]


def test_phases_in_a_burst_agree_with_the_systems_clock(machine):
    program = c_program(
        machine,
        """
        double within = 0, around = 0;
        for (int i = 0; i < 20000; i++) {
            double before = now();
            gputime_phase_begin("short");
            double began = now(), ended;
            while ((ended = now()) < began + 5e-6 + i % 7 * 1e-6)
                continue;
            gputime_phase_end();
            within += ended - began, around += now() - before;
            while (now() < ended + 5e-6)
                continue;
        }
        printf("%f %f", within, around);
    """,
    )
    run = machine.run(program)
    within, around = map(float, run.stdout.split())
    assert 0.995 * within <= phases_of(run.summary)["short"]["total_s"] <= 1.005 * around
    assert run.summary["hooks"]["notices"] == []


@pytest.mark.parametrize(
    "channel", [None, "", "/nowhere", "/proc/self/fd/1", "/proc/self/fd/0", "x" * 5000, ":::"]
)
def test_nothing_happens_when_nobody_records(machine, channel):
    program = c_program(
        machine,
        """
        errno = EDOM;
        gputime_mark(NULL), gputime_phase_end(), gputime_phase_begin("a"), gputime_step(1);
        printf("%d %d %d", errno == EDOM, gputime_is_recording(), dup(0));
    """,
    )
    bystander = machine.directory / "bystander"
    bystander.write_bytes(b"\x89gputime\x01" + bytes(100))
    variables = {} if channel is None else {"GPUTIME_CHANNEL": channel}
    with bystander.open("r+b") as stdin:
        assert subprocess.check_output([program], env=variables, stdin=stdin) == b"1 0 3"
    assert bystander.read_bytes() == b"\x89gputime\x01" + bytes(100)


def test_threads_and_forks_lose_nothing(machine):
    program = c_program(
        machine,
        """
        pthread_t threads[8];
        gputime_phase_begin("around");
        for (int i = 0; i < 8; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 4; i++) {
            if (fork() == 0) {
                memset(malloc(100 << 20), 1, 100 << 20);
                gputime_mark("child");
                work(NULL);
                gputime_phase_end();
                _exit(0);
            }
        }
        for (int i = 0; i < 8; i++)
            pthread_join(threads[i], NULL);
        while (wait(NULL) > 0)
            continue;
        for (int i = 0; i < 2000; i++) {
            pthread_create(&threads[0], NULL, brief, NULL);
            pthread_join(threads[0], NULL);
        }
        gputime_mark("parent");
        gputime_phase_end();
    """,
        before="""
        static void *work(void *nothing) {
            for (int i = 0; i < 1000; i++) {
                gputime_phase_begin("work"), gputime_mark("turn"), gputime_phase_end();
                gputime_step(2);
            }
            return nothing;
        }
        static void *brief(void *nothing) {
            gputime_phase_begin("brief"), gputime_phase_end();
            return nothing;
        }
    """,
    )
    summary = machine.run(program).summary
    marks = {mark["name"]: mark for mark in summary["marks"]}
    counts = {name: phase["count"] for name, phase in phases_of(summary).items()}
    assert counts == {"around": 1, "work": 12000, "brief": 2000}
    assert {name: mark["count"] for name, mark in marks.items()} == {
        "turn": 12000,
        "child": 4,
        "parent": 1,
    }
    assert marks["child"]["max_rss_bytes"] > 100 * MIB > marks["parent"]["max_rss_bytes"]
    assert (summary["steps"]["count"], summary["steps"]["samples"]) == (12000, 24000)
    counters = {key for key, count in summary["probes"].items() if count}
    assert counters - {"spans_aggregated"} == {"marks_kept"}


def test_a_job_that_closes_its_descriptors_keeps_its_files_and_its_marks(machine):
    program = c_program(
        machine,
        """
        gputime_mark("before");
        for (int handle = 3; handle < 64; handle++)
            close(handle);
        FILE *own[3];
        for (int i = 0; i < 3; i++)
            own[i] = fopen("job.c", "r");
        gputime_mark("after");
        if (fork() == 0)
            _exit(fgetc(own[0]) == EOF || fgetc(own[1]) == EOF || fgetc(own[2]) == EOF);
        int status;
        wait(&status);
        return status != 0;
    """,
    )
    before, after = machine.run(program).summary["marks"]
    assert after["max_rss_bytes"] == approx(before["max_rss_bytes"], abs=MIB)


def test_any_name_is_legal(machine):
    program = c_program(
        machine,
        r"""
        char long_name[4000] = "x";
        for (int i = 0; i < 1000; i++)
            strcat(long_name, "\xE8\xAE\xAD");
        const char *names[] = {"", NULL, "\x1B[2J\n%s\"<b>", "\xFF\xFE", long_name};
        for (int i = 0; i < 5; i++)
            gputime_mark(names[i]), gputime_phase_begin(names[i]), gputime_phase_end();
    """,
    )
    run = machine.run(program)
    expected = ["", "(unnamed)", '\x1b[2J\n%s"<b>', "\ufffd\ufffd", "x" + "训" * 66]
    assert [mark["name"] for mark in run.summary["marks"]] == expected
    assert list(phases_of(run.summary)) == expected
    assert "\x1b" not in run.stderr


@pytest.mark.parametrize("mode", [[], ["--no-hooks"]], ids=["usual", "no hooks"])
def test_sigkill_keeps_the_last_marks_and_ends_the_open_phase(machine, mode):
    program = c_program(
        machine,
        """
        gputime_phase_begin("train");
        usleep(100000);
        gputime_mark("last words");
        raise(SIGKILL);
    """,
    )
    summary = machine.run(*mode, program, status=-signal.SIGKILL).summary
    assert [mark["name"] for mark in summary["marks"]] == ["last words"]
    assert 0.1 <= phases_of(summary)["train"]["total_s"] <= summary["duration_s"]
    assert summary["probes"]["phases_unbalanced"] == 1


def test_a_flood_of_marks_keeps_the_first_and_the_last(machine):
    program = c_program(
        machine,
        """
        char name[32];
        for (int i = 0; i < 400000; i++)
            sprintf(name, "mark %d", i), gputime_mark(name);
        raise(SIGKILL);
    """,
    )
    run = machine.run(program, status=-signal.SIGKILL)
    marks, counts = marks_of(machine), run.summary["probes"]
    numbers = [int(mark[4][0].split()[1]) for mark in marks]
    assert numbers[:131072] == list(range(131072))
    assert numbers[-1000:] == list(range(399000, 400000))
    assert counts["marks_kept"] == len(marks) == 400000 - counts["marks_dropped"] < 140000
    assert f"too many to keep: {counts['marks_dropped']:,}." in run.prose
    assert max(mark[5][0] for mark in marks) - marks[0][5][0] < 3 * MIB


def test_a_million_names_and_unbalanced_phases_are_counted(machine):
    program = c_program(
        machine,
        """
        char name[32];
        gputime_phase_end(), gputime_phase_end();
        for (int i = 0; i < 1000000; i++)
            sprintf(name, "phase %d", i), gputime_phase_begin(name), gputime_phase_end();
        for (int i = 0; i < 5000; i++)
            gputime_phase_begin("phase 1");
        gputime_phase_begin("phase 2"), gputime_phase_end();
        for (int i = 0; i < 100000; i++)
            gputime_step(1);
        gputime_mark("end");
    """,
    )
    run = machine.run(program)
    phases, counts = phases_of(run.summary), run.summary["probes"]
    assert len(phases) == 501
    assert phases["(other)"]["count"] == counts["phases_unnamed"] == 999500
    assert (phases["phase 2"]["count"], run.summary["steps"]["count"]) == (2, 100000)
    assert counts["phases_unbalanced"] == 5002
    assert run.summary["marks"][0]["max_rss_bytes"] < 8 * MIB
    assert "for too many names: 999,500." in run.prose
    assert "and 491 more" in run.prose

    (path,) = machine.store.iterdir()
    turns = sum(phase["count"] for phase in phases.values()) + 99999
    assert len(Recording(path).spans) + counts["spans_aggregated"] == turns
    assert path.stat().st_size < 10 * MIB


def test_ranks_are_kept_apart(machine):
    program = c_program(
        machine,
        """
        for (int i = 0; i < 3 + atoi(getenv("SLURM_PROCID")); i++)
            gputime_phase_begin("turn"), usleep(1000), gputime_phase_end(), gputime_step(10);
    """,
    )
    launch = f"SLURM_PROCID=0 {program} & SLURM_PROCID=2 {program}; RANK=7 SLURM_PROCID=1 {program}"
    summary = machine.run("sh", "-c", launch + "; wait").summary
    assert [(rank["rank"], rank["steps"]["count"]) for rank in summary["ranks"]] == [
        (0, 3),
        (2, 5),
        (7, 4),
    ]
    assert (summary["steps"]["count"], summary["steps"]["samples"]) == (5, 120)
    assert phases_of(summary)["turn"]["count"] == 3


@pytest.fixture
def nvtx_program(machine):
    headers = list(Path(sysconfig.get_path("purelib")).glob("nvidia/*/include/nvtx3"))
    require(headers, "the nvidia-nvtx package")
    return c_program(
        machine,
        """
        nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL"), wide = nvtxDomainCreateW(L"wide");
        nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = sizeof event};
        /* With a handle, TensorFlow and XLA would leave their own profiler without annotations. */
        printf("%p ", nvtxDomainCreateA("TSL"));
        printf("%d ", nvtxRangePushA("outer"));
        event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        for (int i = 0; i < 20000; i++) {
            event.message.registered = nvtxDomainRegisterStringA(domain, "AllReduce");
            nvtxDomainRangePushEx(domain, &event), nvtxDomainRangePop(domain);
        }
        /* Each domain has a stack of its own. */
        event.message.registered = nvtxDomainRegisterStringW(wide, L"long");
        nvtxDomainRangePushEx(wide, &event);
        printf("%d", nvtxRangePop());
        usleep(100000);
        nvtxDomainRangePop(wide);

        nvtxRangePushW(L"\\u8bad\\U0001F600"), nvtxRangePop();
        event.messageType = NVTX_MESSAGE_TYPE_ASCII, event.message.ascii = "event";
        nvtxRangePushEx(&event), nvtxRangePop();
        nvtxRangeEnd(nvtxRangeStartEx(&event));
        nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
        event.messageType = NVTX_MESSAGE_UNKNOWN;
        nvtxRangePushEx(&event), nvtxRangePop();
        nvtxRangeEnd(nvtxRangeStartW(L"started")), nvtxRangeEnd(12345), nvtxMarkA("ignored");

        pthread_t thread;
        nvtxRangeId_t range = nvtxRangeStartA("across threads");
        pthread_create(&thread, NULL, end_later, &range), pthread_join(thread, NULL);
    """,
        before="""
        #include <nvtx3/nvToolsExt.h>
        static void *end_later(void *range) {
            usleep(50000), nvtxRangeEnd(*(nvtxRangeId_t *)range);
            return NULL;
        }
    """,
        flags=[f"-I{headers[0].parent}", "-ldl"],
    )


def test_nvtx_ranges_are_phases(machine, nvtx_program):
    run = machine.run(nvtx_program)
    phases = phases_of(run.summary)
    assert run.stdout == subprocess.check_output([nvtx_program], text=True)
    assert {name: phase["count"] for name, phase in phases.items()} == {
        "outer": 1,
        "NCCL: AllReduce": 20000,
        "wide: long": 1,
        "训😀": 1,
        "event": 2,
        "NCCL: event": 1,
        "(unnamed)": 1,
        "started": 1,
        "across threads": 1,
    }
    assert {phase["source"] for phase in phases.values()} == {"nvtx"}
    assert phases["wide: long"]["total_s"] >= 0.1
    assert phases["across threads"]["total_s"] >= 0.05
    assert run.summary["probes"]["phases_unbalanced"] == 0


def test_nvtx_is_left_to_another_tool_and_off_without_hooks(machine, nvtx_program):
    assert machine.run("--no-hooks", nvtx_program).summary["phases"] == []
    for value in ("/opt/profiler.so", ""):
        machine.env["NVTX_INJECTION64_PATH"] = value
        assert machine.run("printenv", "NVTX_INJECTION64_PATH").stdout == value + "\n"
