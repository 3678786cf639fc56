"""Questions that need a process in which NVML has never been loaded."""

import contextlib
import multiprocessing
import os
import time
from ctypes import byref, c_uint64, c_void_p
from pathlib import Path

from probe.latency import XID_EVENTS
from probe.question import Unanswerable
from rig import nvml, proc

NOBODY = 65534
WATCH_SECONDS = 2


def _in_fresh_process(function, *arguments):
    # Forked before this process loads NVML, and unlike a new interpreter it needs to read no files.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(_guarded, (function, *arguments)).get(30)


def _guarded(function, *arguments):
    try:
        return function(*arguments)
    except nvml.NvmlError as error:  # does not survive pickling
        raise Unanswerable(str(error)) from None


def _start(uuid):
    """Start as gputime does, and return the cost of each step."""
    costs = []

    @contextlib.contextmanager
    def step(name):
        resident, began = proc.resident_mib("self"), time.perf_counter()
        yield
        ms = (time.perf_counter() - began) * 1000
        costs.append(f"{name} {ms:.1f} ms {proc.resident_mib('self') - resident:+.1f} MiB")

    with step("load"):
        library = nvml.load()
    with step("Init_v2"):
        library.nvmlInit_v2()
    handle, events = c_void_p(), c_void_p()
    with step("GetHandleByIndex_v2"):
        library.nvmlDeviceGetHandleByIndex_v2(0, byref(handle))
    device = nvml.Device(uuid)
    with contextlib.suppress(nvml.NvmlError), step("EventSetCreate + RegisterEvents"):
        device.call("EventSetCreate", byref(events))
        device.call("DeviceRegisterEvents", device.handle, c_uint64(XID_EVENTS), events)
    with contextlib.suppress(nvml.NvmlError), step("GpmSampleAlloc + first sample"):
        device.gpm_sample()
    return "; ".join(costs)


def _switches():
    """Return each thread's count of sleeps, or None where the kernel does not tell."""
    statuses = {task.name: proc.status(task) for task in Path("/proc/self/task").iterdir()}
    return {tid: status.get("voluntary_ctxt_switches") for tid, status in statuses.items()}


def _watch_threads(uuid):
    own = _switches().keys()
    _start(uuid)
    before, cpu = _switches(), time.process_time()
    time.sleep(WATCH_SECONDS)
    cpu, after = time.process_time() - cpu, _switches()
    added = after.keys() - own
    wakes = sum(int(after[tid] or 0) - int(before.get(tid) or 0) for tid in added)
    # This thread has slept, so a kernel that shows no count for it keeps none.
    is_counted = any(int(after[tid] or 0) for tid in own)
    return (
        f"{len(added)} threads, {wakes if is_counted or not added else 'uncounted'} wake-ups and "
        f"{cpu * 1000:.1f} ms of CPU in {WATCH_SECONDS} s without a call"
    )


def _try_gpm(uuid, drops_root):
    if drops_root:
        try:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            nvml.load()
        except OSError as error:
            raise Unanswerable(f"cannot use NVML as an ordinary user: {error}") from None
    device = nvml.Device(uuid)
    try:
        earlier = device.gpm_sample()
        time.sleep(0.15)
        device.gpm_since(earlier, nvml.GPM_SM)
    except nvml.NvmlError as error:
        return error.status
    return 0


def start_cost(uuid):
    """What time and resident memory do loading and starting NVML cost?"""
    return _in_fresh_process(_start, uuid)


def own_threads(uuid):
    """Does NVML start threads or wake-ups of its own?"""
    return _in_fresh_process(_watch_threads, uuid)


def gpm_needs_root(uuid):
    """Does GPM need root?"""
    uid, status = os.geteuid(), _in_fresh_process(_try_gpm, uuid, False)
    if status:
        raise Unanswerable(f"GPM gives status {status} to uid {uid}; 4 would be no permission")
    if uid == 0:
        uid, status = NOBODY, _in_fresh_process(_try_gpm, uuid, True)
    return f"yes: uid {uid} gets status {status}" if status else f"no: it works for uid {uid}"


QUESTIONS = [start_cost, own_threads, gpm_needs_root]
