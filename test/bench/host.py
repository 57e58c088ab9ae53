"""What this machine offers the benchmark: cores, memory and fast scratch space."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
MEMORY_FILESYSTEM = Path("/dev/shm")


def memory_bytes():
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    container_limit = Path("/sys/fs/cgroup/memory.max")
    limit = container_limit.read_text().strip() if container_limit.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def scratch_parent(bytes_needed):
    """A memory file system if the files fit there beside the engines' own copies."""
    if MEMORY_FILESYSTEM.is_dir() and os.access(MEMORY_FILESYSTEM, os.W_OK):
        room = min(shutil.disk_usage(MEMORY_FILESYSTEM).free, memory_bytes() // 2)
        if bytes_needed < room:
            return MEMORY_FILESYSTEM
    return Path(tempfile.gettempdir())


def in_parallel(function, items):
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))
