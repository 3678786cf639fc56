"""The code that runs inside a job. It needs only the standard library, and imports no framework.

It is installed twice: inside `gputime`, and as `_gputime_probe` for Pythons that lack gputime.
Imports run one way, down this list.

    startup, manual      the two ways in: _gputime_probe.py, and the script's own calls
    children, launchers  pass the hooks on to the programs that this process starts
    recorders            turns things on and off, as recorders come and frameworks are imported
    *_hooks              the adapter for each framework
    torch_*, polling     their parts
    holders              the lines that hold memory, from a snapshot of PyTorch's allocator
    exceptions           the one that ends this Python
    calls                what mark, phase and step do
    memory, allocators   allocator readings, and the messages made from them
    earlier_peaks        the job's view of peak counters that a recording has restarted
    progress             the open phases
    stacks               the main thread's stack, for a hang
    patches              where the wrappers are, and whether the job has replaced one
    wrapping, faults     wrappers that the job does not notice, even when they fail
    imports              tells when a framework has been imported
    own_package          lets the job import gputime where it is not installed
    checkin              tells the recorder that this process has the hooks
    library              the C library, which has the clocks and readings of every step
    by_id, frames, intercept, tracebacks    small tools
"""
