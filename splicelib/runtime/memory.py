"""Memory settings for processes that are ours: the command, its workers and its kernels.

They hold for a whole process, so the library never applies them to a caller's.
"""

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# For each of glibc's variables, its number in malloc.h and our value.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": (-1, 1 << 30), "MALLOC_MMAP_THRESHOLD_": (-3, 128 << 20)}
HUGE = 40_000_000  # from this many pixels, a photo's memory matters more than its speed


def _skip_last_sweep() -> None:
    if "triton" not in sys.modules:  # training loads it, and it would list every unswept object
        gc.freeze()


def tune() -> None:
    """Set up this process, and those that it starts."""
    # Sweeping all of torch's objects, as it loads and again at exit, takes a third of a short run.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(_skip_last_sweep)
    # Have glibc keep freed maps for the next batch. Faulting them in anew halves the speed.
    for name, (option, size) in MALLOC.items():
        if name not in os.environ and platform.libc_ver()[0] == "glibc":
            os.environ[name] = str(size)
            ctypes.CDLL(None).mallopt(option, size)


@contextmanager
def room_for(pixels: int) -> Iterator[None]:
    """Undo ``tune`` while a huge photo is done: the freed blocks that it keeps can reach 1 GB."""
    option, size = MALLOC[name := "MALLOC_MMAP_THRESHOLD_"]
    if pixels < HUGE or os.environ.get(name) != str(size):
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(option, 16 << 20)
    libc.malloc_trim(0)
    try:
        yield
    finally:
        libc.mallopt(option, size)
