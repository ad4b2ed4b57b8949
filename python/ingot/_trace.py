"""Records timelines."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ingot import _runtime
from ingot._module import FilePath, check_count


@contextmanager
def trace(path: FilePath, *, max_events: int | None = None) -> Iterator[None]:
    """Writes a timeline of all that the runtime does in the block, even if the block raises.

    Perfetto opens the file, and Tracy imports it. It has the latest `max_events`.
    """
    most = check_count("max_events", max_events)
    # A mistake in the path should show before a long run.
    with open(os.fsdecode(path).replace("%p", str(os.getpid()), 1), "ab"):
        pass
    recording = _runtime.Trace(most)
    try:
        yield
    finally:
        recording.finish(os.fsencode(path))
