"""Tuning of the C library's allocator, for work on large arrays."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again halves the speed."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
