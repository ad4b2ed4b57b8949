"""Measures one model with every engine."""

import json
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from benchmarks.compilers import CompileTime, compile_for_ingot, compile_for_iree
from benchmarks.engines import ENGINES, SUBJECT, Job
from benchmarks.machine import measure_peaks
from benchmarks.worker import EngineError, Worker
from benchmarks.workloads import Workload
from harness import QUANTIZED_TOLERANCE, assert_all_close, call, input_flags
from reference import run_reference

TURN_SECONDS = 0.15
# An engine whose calls have taken this long for each round asked for sits out the remaining ones.
PATIENCE_SECONDS = 1.2


@dataclass
class Outcome:
    median_ms: float | None = None
    calls: int = 0
    peak_bytes: int | None = None
    compile_time: CompileTime | None = None
    # Why it did not run, or how its outputs were wrong. Then no mean includes it.
    failure: str | None = None


@dataclass
class Result:
    model: str
    threads: int
    in_mean: bool
    engines: dict[str, Outcome] = field(default_factory=dict)
    # The peak that is the nearer limit to Ingot, "FMA" or "memory", and its share of that.
    limit: str | None = None
    share_of_peak: float | None = None

    def ratio(self, peer: str) -> float | None:
        ours, theirs = (self.engines.get(name, Outcome()) for name in (SUBJECT, peer))
        return ours.median_ms / theirs.median_ms if ours.median_ms and theirs.median_ms else None


@dataclass(frozen=True)
class Settings:
    engines: Sequence[str]
    threads: Sequence[int]
    rounds: int
    # Ingot's only flag.
    target: str = "host"
    recompile: bool = False


@contextmanager
def noting_failure(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        outcome.failure = " ".join(str(error).split())[:200]


def name_inputs(
    model: Path, arrays: Sequence[np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """The arrays by name, and the extent that they give each named dimension."""
    declared = onnx.load(model, load_external_data=False).graph.input
    pairs = list(zip(declared, arrays, strict=True))
    return {value.name: array for value, array in pairs}, {
        dimension.dim_param: extent
        for value, array in pairs
        for dimension, extent in zip(value.type.tensor_type.shape.dim, array.shape, strict=True)
        if dimension.dim_param
    }


def check_outputs(got: list[np.ndarray], expected: list[np.ndarray], quantized: bool) -> None:
    try:
        assert_all_close(got, expected, QUANTIZED_TOLERANCE if quantized else None)
    except (AssertionError, ValueError) as error:
        raise EngineError(f"wrong outputs: {error}") from None


def race(
    jobs: Mapping[str, Job],
    outcomes: Mapping[str, Outcome],
    expected: list[np.ndarray],
    quantized: bool,
    rounds: int,
) -> None:
    """The engines take turns, so that a noisy machine treats them alike."""
    with ExitStack() as stack:
        workers = {}
        for name, job in jobs.items():
            with noting_failure(outcomes[name]):
                workers[name] = stack.enter_context(closing(Worker(ENGINES[name].load, job)))
                check_outputs(workers[name].first_outputs(), expected, quantized)
        for _ in range(rounds):
            for name, worker in workers.items():
                if worker.is_working and sum(worker.samples) < PATIENCE_SECONDS * rounds:
                    outcome = outcomes[name]
                    with noting_failure(outcome):
                        worker.take_turn(TURN_SECONDS)
                        outcome.median_ms = statistics.median(worker.samples) * 1000
                        outcome.calls, outcome.peak_bytes = len(worker.samples), worker.peak_bytes


def count_work(module: Path, inputs: Sequence[np.ndarray]) -> tuple[float, float]:
    """The operations and bytes of one call."""
    flags = [*input_flags(inputs, module.parent), "--iterations=1", "--profile", "--json"]
    kernels = json.loads(call("ingot-bench", module, *flags).stdout)["kernels"]
    return sum(k["operations"] for k in kernels), sum(k["bytes"] for k in kernels)


def measure_model(
    name: str, model: Path, workload: Workload, settings: Settings
) -> Iterator[Result]:
    """A result for each number of threads."""
    arrays = workload.make_inputs(np.random.default_rng(0))
    inputs, dimensions = name_inputs(model, arrays)
    expected = run_reference(model, arrays)
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch, "model.ingot")
        files = dict.fromkeys(settings.engines, model) | {SUBJECT: module}
        compiled = {engine: Outcome() for engine in settings.engines}
        for engine, outcome in compiled.items():
            with noting_failure(outcome):
                if engine == SUBJECT:
                    outcome.compile_time = compile_for_ingot(
                        model, module, f"--target={settings.target}"
                    )
                elif engine == "iree":
                    files[engine], outcome.compile_time = compile_for_iree(
                        model, dimensions, settings.recompile
                    )
        runnable = [engine for engine, outcome in compiled.items() if not outcome.failure]

        work = None
        for threads in settings.threads:
            outcomes = {engine: Outcome(**vars(outcome)) for engine, outcome in compiled.items()}
            jobs = {engine: Job(files[engine], inputs, threads, dimensions) for engine in runnable}
            race(jobs, outcomes, expected, workload.quantized, settings.rounds)
            result = Result(name, threads, workload.in_mean, outcomes)
            if milliseconds := outcomes.get(SUBJECT, Outcome()).median_ms:
                operations, moved = work = work or count_work(module, arrays)
                peaks = measure_peaks(threads, module.stat().st_size)
                least_seconds, result.limit = max(
                    (operations / max(peaks.flop_per_s.values()), "FMA"),
                    (moved / peaks.bytes_per_s, "memory"),
                )
                result.share_of_peak = least_seconds * 1000 / milliseconds
            yield result


def geometric_mean(results: Sequence[Result], peer: str, threads: int) -> tuple[float, int] | None:
    """Of Ingot's time over the peer's, and the number of models that both got right."""
    ratios = [
        ratio
        for result in results
        if result.in_mean and result.threads == threads and (ratio := result.ratio(peer))
        if not (result.engines[SUBJECT].failure or result.engines[peer].failure)
    ]
    return (statistics.geometric_mean(ratios), len(ratios)) if ratios else None
