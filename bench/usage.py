"""What a process and its children use, as Linux counts it."""

import os
import time
from contextlib import suppress
from pathlib import Path

_GONE = (FileNotFoundError, ProcessLookupError)


def family(pid: int) -> list[int]:
    found = [pid]
    with suppress(*_GONE):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(*_GONE):
                for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                    found += family(int(child))
    return found


def cpu_seconds(pid: int) -> float:
    """To the nanosecond for living processes, and to the clock tick for children that ended."""
    total = 0.0
    for member in family(pid):
        with suppress(OSError):
            total += time.clock_gettime(~member << 3 | 2)  # what clock_getcpuclockid gives
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def memory_mib(pid: int, *, peak: bool = False) -> float:
    """Resident memory. The peak leaves out children that have ended."""
    field, total = "VmHWM:" if peak else "VmRSS:", 0
    for member in family(pid):
        with suppress(*_GONE):
            lines = Path(f"/proc/{member}/status").read_text().splitlines()
            total += sum(int(line.split()[1]) for line in lines if line.startswith(field))
    return total / 1024


def sent(pid: int) -> dict[str, int]:
    """What has left the process's network namespace. Data packets are no bare ACKs or probes."""
    device = Path(f"/proc/{pid}/net/dev").read_text().partition("eth0:")[2].split()
    names, counts = map(str.split, Path(f"/proc/{pid}/net/netstat").read_text().splitlines()[:2])
    data = counts[names.index("TCPOrigDataSent")]
    return {"bytes": int(device[8]), "packets": int(device[9]), "data packets": int(data)}
