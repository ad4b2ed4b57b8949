"""Folders that take long to make, and that several test processes may want at once."""

import fcntl
import tempfile
from collections.abc import Callable
from pathlib import Path


def make_once(folder: Path, make: Callable[[Path], Path]) -> None:
    """`make` works in a scratch folder, so that an interrupted result never passes for a whole one.

    It returns the folder there that it has filled.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                make(Path(scratch)).rename(folder)
