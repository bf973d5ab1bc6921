"""How many threads netspec may keep busy."""

from __future__ import annotations

import logging
import math
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path


def usable(environment: Mapping[str, str] = os.environ, root: Path = Path("/")) -> int:
    """The least of the processors that this process may run on, its CPU quota, and the user's limit."""
    if sys.platform == "emscripten":  # Python in a browser cannot start a thread
        return 1
    processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(processors, _user_limit(environment) or processors, *_quotas(root))


def _user_limit(environment: Mapping[str, str]) -> int | None:
    """NETSPEC_THREADS, or else OMP_NUM_THREADS, which most numerical libraries obey."""
    if own := environment.get("NETSPEC_THREADS", ""):
        if limit := _positive(own):
            return limit
        logging.getLogger("netspec").warning("note: NETSPEC_THREADS=%s is ignored: use a whole number from 1 up", own)
    # OpenMP takes a list, with a number for each level of nesting.
    return _positive(environment.get("OMP_NUM_THREADS", "").partition(",")[0])


def _positive(text: str) -> int | None:
    try:
        number = int(text)
    except ValueError:
        return None
    return number if number > 0 else None


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _quotas(root: Path) -> Iterator[int]:
    """The CPU quotas, in cores and rounded up, of the process's Linux control group and of the groups above it.

    A container may see its own group as the top folder, so folders that are missing are passed over.
    """
    for line in _read(root / "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:  # version 2 of control groups
            top = root / "sys/fs/cgroup"
            files = ["cpu.max"]
        elif "cpu" in controllers.split(","):  # version 1
            top = root / "sys/fs/cgroup/cpu"
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            words = [word for name in files for word in _read(top / folder / name).split()]
            # A group with no quota has "max" or -1 for it.
            if len(words) == 2 and (quota := _positive(words[0])) and (period := _positive(words[1])):
                yield math.ceil(quota / period)
