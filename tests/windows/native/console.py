"""A program in a pseudo-console, as Windows Terminal runs it, and what that shows."""

import _winapi
import ctypes
import msvcrt
import os
import subprocess
import sys
import threading
from ctypes import byref, c_size_t, c_void_p, sizeof, wintypes

import pyte
from desktop import wait_until

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
COLUMNS, ROWS = 120, 30
PSEUDO_CONSOLE = 0x20016
EXTENDED_STARTUP, UNICODE_ENVIRONMENT = 0x80000, 0x400

# Stands in for the shell. Whoever started the tests may have turned Ctrl+C off, which is inherited.
SHELL = """
import _winapi, ctypes, os, signal, subprocess, sys, threading, time

def interrupt():
    while not os.path.exists("ctrl-c"):
        time.sleep(0.02)
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)

threading.Thread(target=interrupt, daemon=True).start()
signal.signal(signal.SIGINT, lambda *_: None)
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
keys, screen = os.open("CONIN$", os.O_RDWR), os.open("CONOUT$", os.O_RDWR)
_winapi.ExitProcess(subprocess.call(sys.argv[1:], stdin=keys, stdout=screen, stderr=screen))
"""


class Startup(ctypes.Structure):
    _fields_ = (
        ("size", wintypes.DWORD),
        ("texts", c_void_p * 3),
        ("window", wintypes.DWORD * 7),
        ("flags", wintypes.DWORD),
        ("unused", c_void_p * 2),
        ("standard_handles", c_void_p * 3),
        ("attributes", c_void_p),
    )


def check(result):
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())


def start_in(console, command, env, directory):
    size = c_size_t()
    kernel.InitializeProcThreadAttributeList(None, 1, 0, byref(size))
    attributes = ctypes.create_string_buffer(size.value)
    check(kernel.InitializeProcThreadAttributeList(attributes, 1, 0, byref(size)))
    attribute = c_size_t(PSEUDO_CONSOLE), console, c_size_t(sizeof(console))
    check(kernel.UpdateProcThreadAttribute(attributes, 0, *attribute, None, None))
    startup = Startup(sizeof(Startup), flags=subprocess.STARTF_USESTDHANDLES)
    startup.attributes = ctypes.addressof(attributes)
    line = ctypes.create_unicode_buffer(
        subprocess.list2cmdline([sys.executable, "-c", SHELL, *command])
    )
    variables = ctypes.create_unicode_buffer("".join(f"{k}={v}\0" for k, v in env.items()))
    started = (c_void_p * 3)()
    setting = EXTENDED_STARTUP | UNICODE_ENVIRONMENT, variables, str(directory), byref(startup)
    check(kernel.CreateProcessW(None, line, None, None, False, *setting, started))
    return started[0]


class Console:
    def __init__(self, command, env, directory):
        self.directory, self.screen = directory, pyte.Screen(COLUMNS, ROWS)
        self.handle, self.output = c_void_p(), b""
        (its_input, self.keys), (output, its_output) = os.pipe(), os.pipe()
        ends = (c_void_p(msvcrt.get_osfhandle(end)) for end in (its_input, its_output))
        assert kernel.CreatePseudoConsole(ROWS << 16 | COLUMNS, *ends, 0, byref(self.handle)) == 0
        os.close(its_input)
        os.close(its_output)
        threading.Thread(target=self.follow, args=(output,), daemon=True).start()
        self.process = start_in(self.handle, command, env, directory)

    def follow(self, output):
        stream = pyte.ByteStream(self.screen)
        while chunk := os.read(output, 65536):
            self.output += chunk
            stream.feed(chunk)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def shows(self, text):
        try:
            wait_until(lambda: text in self.text, text)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text}") from None

    def type(self, keys):
        os.write(self.keys, keys.encode())

    def press_ctrl_c(self):
        """Wine's pseudo-console makes no event of the key, so the shell raises it."""
        (self.directory / "ctrl-c").touch()

    def wait(self):
        assert _winapi.WaitForSingleObject(self.process, 60_000) == 0, self.text
        return _winapi.GetExitCodeProcess(self.process)

    def close(self):
        if _winapi.WaitForSingleObject(self.process, 0) != 0:
            _winapi.TerminateProcess(self.process, 1)
        kernel.ClosePseudoConsole(self.handle)
        os.close(self.keys)
