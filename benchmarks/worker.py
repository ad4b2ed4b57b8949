"""An engine in a process of its own, which is stopped between its turns.

So no engine's spinning threads take a core from another, each one's memory can be measured, and a
crash ends only that engine's part.
"""

import ctypes
import multiprocessing
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.engines import Call, Job
from benchmarks.timing import time_round

ANSWER_SECONDS = 300
LONG_CALL_SECONDS = 0.3


class EngineError(Exception):
    """An engine could not compile, load or run a model."""


def read_status(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


def forget_peak_memory() -> None:
    """What loading needed and has freed is no part of running."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def serve(load: Callable[[Job], Call], job: Job, connection: Connection) -> None:
    try:
        forget_peak_memory()
        baseline = read_status("VmRSS")
        call = load(job)
        start = time.perf_counter()
        connection.send([np.array(output) for output in call()])
        # A long call gains nothing from warm caches.
        is_short = time.perf_counter() - start < LONG_CALL_SECONDS
        forget_peak_memory()
        while True:
            samples = time_round(call, connection.recv(), warm_up=is_short)
            connection.send((samples, read_status("VmHWM") - baseline))
    except (EOFError, KeyboardInterrupt):
        sys.exit(0)
    except Exception as error:
        connection.send(EngineError(f"{type(error).__name__}: {error}"))


class Worker:
    """Loads a model and calls it once. Call `close` to end the process."""

    def __init__(self, load: Callable[[Job], Call], job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(load, job, theirs))
        self.process.start()
        theirs.close()
        self.is_working = False
        self.samples: list[float] = []
        # Resident, with the engine's libraries and mapped files, less Python's own and the inputs.
        self.peak_bytes = 0

    def first_outputs(self) -> list[np.ndarray]:
        return list(self._await_answer())

    def take_turn(self, seconds: float) -> None:
        self._signal(signal.SIGCONT)
        self.connection.send(seconds)
        samples, self.peak_bytes = self._await_answer()
        self.samples += samples

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

    def _signal(self, number: int) -> None:
        if self.process.pid:
            os.kill(self.process.pid, number)

    def _await_answer(self) -> Any:
        self.is_working = False
        if not self.connection.poll(ANSWER_SECONDS):
            raise EngineError(f"no answer in {ANSWER_SECONDS} seconds")
        try:
            answer = self.connection.recv()
        except EOFError:
            self.process.join()
            raise EngineError(f"its process ended with status {self.process.exitcode}") from None
        if isinstance(answer, EngineError):
            raise answer
        self._signal(signal.SIGSTOP)
        self.is_working = True
        return answer
