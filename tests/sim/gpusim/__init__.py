"""Scenarios for the stand-in NVML library: `Sim` for a test, the functions for its jobs."""

from gpusim._job import hold, load, release
from gpusim._native import UNAVAILABLE
from gpusim._sim import Sim

__all__ = ["UNAVAILABLE", "Sim", "hold", "load", "release"]
