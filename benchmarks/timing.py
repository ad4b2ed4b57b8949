"""Times several contenders in alternating rounds, so that a noisy machine treats them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

ROUND_SECONDS = 0.3
POLL_SECONDS = 0.02
MAX_PAUSE_SECONDS = 2.0


def wait_until_idle() -> None:
    """Waits for this process's workers to stop spinning, which would rob the next contender."""
    for _ in range(round(MAX_PAUSE_SECONDS / POLL_SECONDS)):
        before = time.process_time()
        time.sleep(POLL_SECONDS)
        if time.process_time() - before < POLL_SECONDS / 20:
            return


def time_round(call: Callable[[], object], seconds: float, warm_up: bool = True) -> list[float]:
    # The first call wakes the workers and takes back the caches.
    if warm_up:
        call()
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or not samples:
        call()
        samples.append(time.perf_counter() - start)
    return samples


def median_seconds(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            wait_until_idle()
            samples[name] += time_round(call, ROUND_SECONDS)
    return {name: statistics.median(times) for name, times in samples.items()}
