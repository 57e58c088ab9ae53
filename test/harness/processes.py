"""What Linux says of a process."""

import re
from pathlib import Path


def read_process_file(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""  # It has ended.


def _status(pid):
    return read_process_file(pid, "stat").rpartition(") ")[2].split()


def is_running(pid):
    return _status(pid)[:1] not in ([], ["Z"])


def parent(pid):
    return int(_status(pid)[1])


def resident_bytes(pid, field):
    match = re.search(rf"^{field}:\s*(\d+) kB", read_process_file(pid, "status"), re.MULTILINE)
    return int(match[1]) * 1024 if match else 0


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
