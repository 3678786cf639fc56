"""The code that runs inside a job. It needs only the standard library, and imports no framework.

It is installed twice: inside `gputime`, and as `_gputime_probe` for Pythons that lack gputime.

    startup, manual     the two ways in: sitecustomize, and the script's own calls
    calls, session      what those calls do; what is turned on, and when
    *_hooks             the adapter for each framework
    torch_*, polling    their parts
    memory, ledger      allocator readings and the messages made from them
    progress            the open phases
    wrapping, faults    wrappers that the job does not notice, even when they fail
    stacks              the main thread's stack, for a hang
    imports, library    news of an import; the C library, which has all that runs at every step
"""
