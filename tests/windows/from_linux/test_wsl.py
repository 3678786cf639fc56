"""WSL 2 is Linux, with the driver's library off the search path and no memory for processes."""

from harness import GIB, gpu_job, namespaces


def test_the_library_is_found_and_the_jobs_memory_is_the_rise(machine):
    sim = machine.simulate(process_memory="unavailable")
    sim.neighbour(0, GIB, listed=False)  # the Windows desktop
    library = machine.env.pop("LD_LIBRARY_PATH").split(":")[0]
    assert machine.run("true").summary["gpus"] == []

    (machine.directory / "lib/wsl").mkdir(parents=True)
    (machine.directory / "lib/wsl/lib").symlink_to(library)
    wsl = namespaces("mount -t overlay -o lowerdir=lib:/usr/lib overlay /usr/lib")
    job = (
        "await_first_list(); hold(0, 3 * GIB); await_calls('ComputeRunningProcesses', 1); settle()"
    )
    run = machine.run(*gpu_job(job), prefix=wsl)
    assert (run.gpu["attribution"], run.gpu["peak_memory_bytes"]) == ("device", 3 * GIB)
    assert run.gpu["peak_device_memory_bytes"] == 4 * GIB
    assert "peak_gpu_memory_bytes" in run.summary["estimated"]
