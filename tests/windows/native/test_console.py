"""At a console: Ctrl+C, and top."""

import pytest
from desktop import python, wait_until

ENDED_BY_CTRL_C = 0xC000013A


def test_ctrl_c_reaches_the_job_once_and_the_job_decides(desktop, console):
    job = """
        import signal, sys, time
        heard = []
        signal.signal(signal.SIGINT, lambda *_: heard.append(1))
        print("ready", sys.stdin.isatty(), sys.stdout.isatty())
        while not heard:
            time.sleep(0.01)
        time.sleep(0.5)
        print("checkpoint", len(heard))
        exit(int(input()))
    """
    window = console(*python(job))
    window.shows("ready True True")
    window.press_ctrl_c()
    window.shows("checkpoint 1")
    window.type("42\r")
    assert window.wait() == 42
    window.shows("· exit 42 ·")
    summary = desktop.json("show")
    assert summary["complete"] and summary["problems"] == []


def test_a_job_that_ctrl_c_ends_keeps_that_status(desktop, console):
    window = console(*python("import time\nprint('ready')\nwhile True: time.sleep(0.01)"))
    window.shows("ready")
    window.press_ctrl_c()
    assert window.wait() == ENDED_BY_CTRL_C
    assert desktop.json("show")["exit_code"] == ENDED_BY_CTRL_C


@pytest.mark.parametrize("key", ["q", "Ctrl+C"])
def test_top_shows_the_gpus_until_it_is_told_to_leave(desktop, console, key):
    desktop.sim.set_gpu(0, name="Simulated Ž")
    window = console("top")
    # Wine takes escape sequences for text, which scrambles the screen.
    wait_until(lambda: "Ž".encode() in window.output, "the GPU's name")
    window.type(key) if key == "q" else window.press_ctrl_c()
    assert window.wait() == 0


def test_ctrl_c_ends_the_agent_with_a_whole_recording(desktop, console):
    window = console("agent")
    window.shows("gputime: ")
    second = desktop.call("agent")
    assert "already running" in second.stderr and "as PID" in second.stderr
    window.press_ctrl_c()
    assert window.wait() == 0
    (recording,) = desktop.directory.glob("local/**/*.gputime")
    assert desktop.json("show", recording)["complete"]
