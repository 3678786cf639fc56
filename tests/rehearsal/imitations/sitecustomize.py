"""Gives the jobs of tests/gpu a simulated GPU. The checks themselves run unchanged."""

import ctypes
import os
import runpy
import sys
from pathlib import Path

CONTEXT_BYTES = 416 * 2**20
script = os.path.basename(sys.orig_argv[1]) if sys.orig_argv[1:] else ""

if script in ("peaks_and_limits.py", "fit.py", "finetune.py"):
    runpy.run_path(Path(__file__).parents[2] / "e2e/rare_gc/sitecustomize.py")

if script == "job.py":
    import imitated_torch

    sys.modules["torch"] = imitated_torch
elif script == "peaks_and_limits.py":
    import gpusim

    # PyTorch's real allocator runs on this, and the driver sees only the context.
    ctypes.CDLL(f"{os.environ['GPUSIM_BUILD']}/cudart/libcuda.so.1", os.RTLD_GLOBAL)
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    gpusim.hold(0, CONTEXT_BYTES)
elif script in ("fit.py", "finetune.py"):
    # A trainer needs real kernels, which only the CPU has here.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
