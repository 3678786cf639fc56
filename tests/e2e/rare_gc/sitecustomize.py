"""Collecting garbage takes two fifths of PyTorch's start and exit, which most of a test is."""

import atexit
import gc

gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
