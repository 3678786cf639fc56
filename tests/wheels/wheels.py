"""What packaging/suite.mk has built, and what every wheel must hold."""

import io
import json
import subprocess
import sys
import zipfile

from elftools.elf.elffile import ELFFile

from harness import PROGRAM, ROOT

PACKAGING = ROOT / "build/packaging"
RELEASE = "-".join(subprocess.check_output([PROGRAM, "--version"], text=True).split())
UPLOT = PACKAGING / "source/web/vendor/uplot"


def wheel_for(platform):
    return ROOT / f"dist/{RELEASE}-py3-none-{platform}.whl"


def linux_wheel(architecture):
    return wheel_for(f"manylinux2014_{architecture}.manylinux_2_17_{architecture}")


def sysroot(architecture):
    return PACKAGING / f"sysroots/{architecture}-conda-linux-gnu/sysroot"


def pip_install(*arguments, python=None):
    """An environment needs no pip of its own for this."""
    pip = [sys.executable, "-m", "pip", *(["--python", python] if python else [])]
    subprocess.run([*pip, "install", "--quiet", "--no-index", *arguments], check=True)


def check_uplot(wheel, program):
    licence = wheel.read(f"{RELEASE}.dist-info/licenses/uplot/LICENSE")
    assert b"Leon Sorokin" in licence
    embedded = wheel.read(f"{RELEASE}.data/scripts/{program}")
    assert licence in embedded
    assert (UPLOT / "dist/uPlot.iife.min.js").read_bytes() in embedded


def check_linux_wheel(architecture):
    path = linux_wheel(architecture)
    audit = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", path])
    verdict = json.loads(audit)
    assert verdict["overall_tag"] == f"manylinux_2_17_{architecture}"
    assert verdict["external_libs"] == {}

    with zipfile.ZipFile(path) as wheel:
        check_uplot(wheel, "gputime")
        files = [wheel.read(name) for name in wheel.namelist()]
    binaries = [ELFFile(io.BytesIO(file)) for file in files if file.startswith(b"\x7fELF")]
    largest_page = {"x86_64": 4096, "aarch64": 65536}[architecture]
    alignments = [part["p_align"] for elf in binaries for part in elf.iter_segments("PT_LOAD")]
    assert min(alignments) >= largest_page
