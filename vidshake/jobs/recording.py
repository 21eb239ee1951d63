"""Tells which files a recorder has not finished with."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_RECENT_SECONDS = 30.0  # Recorders write in bursts, but none waits this long between them.
_WATCH_SECONDS = 1.0


def still_being_written(paths: Sequence[Path]) -> set[Path]:
    """Those that grow while they are watched, or, on Linux, that a program has open to write."""
    before = {path: _stamp(path) for path in paths}
    recent = [p for p, (changed, _) in before.items() if time.time() - changed < _RECENT_SECONDS]
    if not recent:
        return set()
    time.sleep(_WATCH_SECONDS)
    held = _open_for_writing()
    return {p for p in recent if _stamp(p) != before[p] or os.path.realpath(p) in held}


def _stamp(path: Path) -> tuple[float, int]:
    try:
        status = path.stat()
    except OSError:
        return 0.0, 0
    return status.st_mtime, status.st_size


def _open_for_writing() -> set[str]:
    held = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # Other users' processes, and those that have just ended.
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & 0o200:
                        held.add(str(link.readlink()))
    return held
