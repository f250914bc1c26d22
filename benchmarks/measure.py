"""Time and peak memory of a call. Memory is read from Linux's /proc."""

import ctypes
import gc
import re
import time
from pathlib import Path


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(call, budget=2.0, most=5):
    """The best of up to `most` runs within about `budget` seconds, and the megabytes added."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or memory freed earlier would hide what is used now
    Path("/proc/self/clear_refs").write_text("5")
    before, times, peak = megabytes("VmRSS"), [], None
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        peak = megabytes("VmHWM") - before if peak is None else peak
    return min(times), peak
