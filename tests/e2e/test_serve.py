"""What `serve` and `run --serve` know: of the machine, of a recording, and of the job."""

import getpass
import json
import os
import signal
import socket
import subprocess

import psutil
import pytest
from pytest import approx

from format_reader import Recording
from harness import GIB, PROGRAM, gpu_job, helper_of, is_alive, namespaces, python, wait_until
from serving import PIPES, Server, serve, tell, waiting_job

MEMORY = "nvmlDeviceGetMemoryInfo"


def ids_of(status):
    return [problem["id"] for problem in status["problems"]]


def test_status_follows_the_machine(machine):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(1, name=b"Simulated \xff<b>", temperature_c=61, power_limit_w=None)
    sim.neighbour(1, 3 * GIB, pid=4_200_001)
    machine.env["CUDA_VISIBLE_DEVICES"] = "0"
    server = serve(machine)
    job = machine.start(*waiting_job("hold(1, 5 * GIB); load(1, 0.5, 0.1)"), **PIPES)

    def is_settled(gpu):
        busy = [process["utilization_percent"] or 0 for process in gpu["processes"]]
        return len(busy) == 2 and max(busy) > 45 and gpu["utilization_percent"] == approx(50, abs=1)

    gpu = server.gpu_when(is_settled, "the job's load", index=1)
    neighbour, ours = sorted(gpu["processes"], key=lambda process: process["memory_bytes"])
    assert (gpu["index"], gpu["uuid"], gpu["name"]) == (1, sim.uuid(1), "Simulated \ufffd<b>")
    assert (gpu["memory_used_bytes"], gpu["memory_total_bytes"]) == (8 * GIB, 80 * GIB)
    assert (gpu["temperature_c"], gpu["power_limit_w"], gpu["stale"]) == (61, None, False)
    assert (neighbour["pid"], neighbour["user"], neighbour["command"]) == (4_200_001, None, None)
    assert (ours["pid"], ours["user"], ours["memory_bytes"]) == (
        job.pid,
        getpass.getuser(),
        5 * GIB,
    )

    status = server.status()
    assert status["schema"] == 1
    assert status["hostname"] == socket.gethostname() and status["problems"] == []
    assert status["host"]["memory_total_bytes"] == psutil.virtual_memory().total
    assert status["gpus"][0]["processes"] == [] and status["gpus"][0]["power_w"] == 70
    job.kill()
    server.gpu_when(lambda gpu: len(gpu["processes"]) == 1, "the job to go", index=1)


def test_commands_are_masked(machine):
    server = serve(machine, "--gpus", "0")
    (machine.directory / "train.py").write_text("import gpusim; gpusim.hold(0, 2**30); input()")
    machine.start(python("")[0], "train.py", "--api-key", "hush", "a b", **PIPES)
    (process,) = server.gpu_when(lambda gpu: gpu["processes"], "the process")["processes"]
    assert process["command"].endswith(" train.py --api-key *** 'a b'")


def test_a_host_pid_is_not_taken_for_a_local_one(machine):
    machine.simulate(driver_version="470.82").neighbour(0, GIB, pid=1)
    server = serve(
        machine, prefix=namespaces("", "--pid", "--fork", "--kill-child", "--mount-proc")
    )
    (process,) = server.gpu_when(lambda gpu: gpu["processes"], "the process")["processes"]
    assert (process["pid"], process["user"], process["command"]) == (1, None, None)


def test_hung_driver_shows_as_stale(machine):
    machine.sim.neighbour(0, 2 * GIB)
    server = serve(machine)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 2 * GIB, "a reading")
    for function in (MEMORY, "nvmlInit"):
        machine.sim.fault(function, "hang", times=1)
    status = server.status_when(lambda now: now["gpus"][0]["stale"] and ids_of(now), "the hang")
    assert status["gpus"][0]["age_s"] >= 3 and status["gpus"][0]["memory_used_bytes"] == 2 * GIB
    assert ids_of(status) == ["driver-hang"] and status["host"]["memory_used_bytes"] > 0

    machine.sim.clear_faults()
    helper_of(server.process.pid, "gputime-driver").kill()
    machine.sim.neighbour(0, 4 * GIB)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 4 * GIB and not gpu["stale"], "news")


def test_one_lost_gpu_and_a_killed_monitor(machine):
    sim = machine.simulate(gpus=2)
    server = serve(machine)
    server.gpu_when(lambda gpu: not gpu["stale"], "a reading", index=1)
    helper_of(server.process.pid, "gputime-monitor").kill()
    sim.neighbour(1, GIB)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == GIB, "a new monitor", index=1)
    sim.set_gpu(0, lost=True)
    status = server.status_when(lambda now: now["gpus"][0]["stale"], "the loss")
    assert not status["gpus"][1]["stale"]
    assert [(each["id"], each["gpu"]) for each in status["problems"]] == [("gpu-lost", 0)]


def test_driver_that_comes_late(machine):
    machine.sim.set(init_error=9)
    server = serve(machine)
    status = server.status_when(ids_of, "the reason")
    assert status["gpus"] == [] and ids_of(status) == ["driver-not-loaded"]
    machine.sim.set(init_error=0)
    assert server.status_when(lambda now: now["gpus"], "the GPU")["problems"] == []


def jobs_when(server, condition):
    for count, event in enumerate(server.events()):
        jobs = [feed["job"] for feed in event["feeds"] if "job" in feed]
        if condition(jobs):
            return jobs
        assert count < 30, jobs
    raise AssertionError("the stream ended")


def test_jobs_are_found_in_the_store(machine):
    machine.run("true")
    early = machine.start(PROGRAM, "-q", *waiting_job("hold(0, GIB)"), **PIPES)
    early.stdout.readline()
    server = serve(machine)
    (machine.directory / "out").mkdir()
    late = machine.start(PROGRAM, "-q", "-o", "out/run.gputime", *waiting_job(""), **PIPES)
    first, _ = jobs_when(server, lambda jobs: len(jobs) == 2 and jobs[0]["peakMemory"]["value"])
    assert (first["outcome"], first["peakMemory"]["value"]) == ("running", GIB)

    # Its recording moves to the store, and is followed there.
    tell(late, "import shutil; shutil.rmtree('out'); hold(0, 2 * GIB); settle(); sys.exit(3)")
    helper_of(early.pid, "gputime-record").kill()
    jobs = jobs_when(server, lambda jobs: all(job["outcome"] != "running" for job in jobs))
    assert [job["isComplete"] for job in jobs] == [False, True]
    assert (jobs[1]["outcome"], jobs[1]["peakMemory"]["value"]) == ("exit 3", 2 * GIB)


def test_recording_is_followed_to_its_end(machine):
    job = machine.start(PROGRAM, "-q", "-o", "a.gputime", *waiting_job("hold(0, GIB)"), **PIPES)
    job.stdout.readline()
    machine.latest_when(lambda summary: summary["gpus"], "the recording")
    server = serve(machine, "a.gputime")
    assert (
        server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == GIB, "1 GiB")["processes"] is None
    )
    # Another run takes the name.
    assert machine.call("-q", "-o", "a.gputime", "true").returncode == 0
    tell(job, "hold(0, 7 * GIB)")
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 7 * GIB, "7 GiB")
    job.stdin.close()
    jobs_when(server, lambda jobs: jobs[0]["outcome"] == "exit 0")
    excerpt = json.loads(server.get("/page/range?from=0&to=800").body)
    assert excerpt["cell"] == 0
    assert "job.gpu.memory" in [curve["metric"] for curve in excerpt["feeds"][0]["curves"]]


@pytest.mark.parametrize("mode", [[], ["--exec"]])
def test_run_serves_its_job_and_leaves(machine, mode):
    job = waiting_job("hold(0, 3 * GIB)")
    server = Server(machine, "run", *mode, "--serve", "--port", 0, *job, **PIPES)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 3 * GIB, "the job's memory")
    events = server.events()
    next(events)
    tell(server.process, "sys.exit(7)")
    assert server.process.wait(30) == 7
    assert list(events)[-1]["feeds"][0]["job"]["outcome"] == "exit 7"
    assert "exit 7" in server.process.stderr.read()
    # The port is free at once.
    again = Server(machine, "run", "--serve", "--port", server.address[1], "cat", **PIPES)
    assert again.get("/").status == 200


def server_of(port):
    def is_listener(process):
        try:
            links = process.net_connections() if process.name() == "gputime-serve" else []
        except psutil.Error:
            return False
        return any(link.laddr.port == port for link in links)

    return next(filter(is_listener, psutil.process_iter()))


@pytest.mark.parametrize("harm", [signal.SIGSTOP, signal.SIGKILL])
def test_job_outlasts_its_server(machine, harm):
    arguments = ["run", "--serve", "--port", 0, "sh", "-c", "cat; exit 5"]
    server = Server(machine, *arguments, **PIPES)
    assert server.get("/").status == 200
    side = server_of(server.address[1])
    side.send_signal(harm)
    try:
        output, errors = server.process.communicate("all of it", timeout=30)
    finally:
        if is_alive(side):
            side.resume()
    assert (server.process.returncode, output) == (5, "all of it") and "exit 5" in errors
    wait_until(lambda: not is_alive(side), "the server to end")


def test_server_ends_with_a_killed_wrapper(machine):
    server = Server(machine, "run", "--serve", "--port", 0, "cat", **PIPES)
    side = server_of(server.address[1])
    server.process.kill()
    wait_until(lambda: not is_alive(side), "the server to end")


def test_busy_port_never_stops_the_job(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        run = machine.run("--serve", "--port", port, "sh", "-c", "echo out; exit 4", status=4)
    assert run.stdout == "out\n" and run.summary["complete"]
    assert f"no dashboard, but the job runs: port {port} is already in use" in run.prose


@pytest.mark.parametrize("mode", [[], ["--exec"]])
def test_job_cannot_tell(machine, mode):
    job = python("""
        import os, psutil, signal
        print(os.listdir("/proc/self/fd"), psutil.Process().children())
        print(signal.pthread_sigmask(signal.SIG_BLOCK, []), signal.sigpending())
    """)
    plain = machine.call("run", *mode, *job)
    assert plain.returncode == 0
    assert machine.call("run", "--serve", "--port", "0", *mode, *job).stdout == plain.stdout

    # Nobody reads what the server says.
    reader, writer = os.pipe()
    os.close(reader)
    options = {"stderr": writer, "stdout": subprocess.PIPE, "capture_output": False}
    result = machine.call("run", "--serve", "--port", "0", "-q", *mode, "echo", "hi", **options)
    os.close(writer)
    assert (result.returncode, result.stdout) == (0, "hi\n")


def test_server_is_not_counted_as_the_job_in_a_container(machine):
    first_process = ["unshare", "--pid", "--fork", "--mount-proc"]
    job = gpu_job("settle(); time.sleep(0.5)")
    machine.run("--serve", "--port", "0", *job, prefix=[*namespaces(""), *first_process])
    (path,) = machine.store.iterdir()
    assert max(point.max for point in Recording(path).series["job.processes", -1]) == 1
