"""Checks Ingot's values on this machine's GPU, and then times it beside PyTorch."""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.gpu import check
from benchmarks.gpu.job import Job, is_selected
from benchmarks.gpu.workloads import KERNELS

SECONDS = 0.4
BATCHES = 3
SANITIZERS = ("memcheck", "racecheck")
Times = dict[str, float]


class Peer:
    """A process of peers.py."""

    def __init__(self, job: Job, compiles: bool) -> None:
        self.log = job.folder / "peer.log"
        flags = [] if compiles else ["--no-compile"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.gpu.peers", job.folder, *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def read_line(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return str(line)
        raise AssertionError(f"PyTorch failed: {self.log.read_text()[-1500:]}")

    def measure(self) -> Times:
        assert self.process.stdin
        print(file=self.process.stdin, flush=True)
        return dict(json.loads(self.read_line()))


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.start = time.monotonic()
        self.passed: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        self.peers: dict[str, Peer] = {}

    def attempt(self, kind: str, name: str, action: Callable[..., object], *rest: object) -> None:
        try:
            action(*rest)
            self.passed[kind] += 1
            if time.monotonic() - self.start > 10 and kind not in ("cases", "kernels", *SANITIZERS):
                print(f"{time.monotonic() - self.start:4.0f} s  {kind} {name}", file=sys.stderr)
        except Exception as error:
            self.failed[kind] += 1
            print(f"FAILED {kind} {name}: {str(error).strip()[:1500]}", flush=True)

    def check_job(self, job: Job) -> None:
        check.draw_arrays(job)
        peer = None
        if job.group == "speed" and not self.arguments.no_peers:
            peer = self.peers[job.name] = Peer(job, not self.arguments.no_compile)
        if job.reference == "torch" and peer:
            peer.read_line()
        try:
            if job.group != "speed" or peer:
                check.check(job)
            else:
                # This leaves the assembled kernels in the driver's cache, for the timed run.
                check.require(check.run_batch([job]))
        finally:
            if job.reference != "torch" and peer:
                peer.read_line()

    def check_batch(self, jobs: list[Job], sanitizer: str) -> None:
        def judge(job: Job, problem: str) -> None:
            check.require([problem])
            if not sanitizer:
                check.compare(job)

        for job, problem in zip(jobs, check.run_batch(jobs, sanitizer), strict=True):
            self.attempt(sanitizer or job.group, job.name, judge, job, problem)

    def check_all(self, jobs: list[Job]) -> None:
        suite = Path("jobs/conformance/ingot-conformance-tests")
        batches = {"": [job for job in jobs if job.reference == "files"]}
        if not self.arguments.no_sanitizer and shutil.which("compute-sanitizer"):
            kernels = [job for job in jobs if job.group == "kernels"]
            batches |= dict.fromkeys(SANITIZERS, kernels)
        # Timed jobs have threads of their own, since they mostly wait for PyTorch.
        with ThreadPoolExecutor(len(jobs) + 1) as slow, ThreadPoolExecutor(os.cpu_count()) as pool:
            if suite.exists() and is_selected("conformance", self.arguments.jobs):
                pool.submit(self.attempt, "conformance", "", run_suite, suite)
            for sanitizer, members in batches.items():
                for first in range(min(BATCHES, len(members))):
                    batch = members[first::BATCHES]
                    pool.submit(
                        self.attempt, "batches", sanitizer, self.check_batch, batch, sanitizer
                    )
            for job in (job for job in jobs if job.reference != "files"):
                is_timed = job.group == "speed"
                kind = "ran unchecked" if is_timed and self.arguments.no_peers else job.group
                (slow if is_timed else pool).submit(
                    self.attempt, kind, job.name, self.check_job, job
                )
        print(f"checked in {time.monotonic() - self.start:.0f} s: {dict(self.passed)}", flush=True)

    def time_job(self, job: Job, results: dict[str, Times]) -> None:
        command = ["bin/ingot-bench", *check.spell_call(job), f"--seconds={SECONDS}"]
        times = {"ingot": json.loads(check.execute(*command, "--json"))["median_ms"]}
        results[job.folder.name] = times
        if self.arguments.profile:
            print(job.name, check.execute(*command[:-1], "--iterations=10", "--profile"))
        if peer := self.peers.get(job.name):
            times |= peer.measure()


def run_suite(suite: Path) -> None:
    output = check.execute(suite, "--gtest_filter=*cuda*:*hip*", "--gtest_brief=1")
    if " 0 tests" in output:
        raise AssertionError("the suite found no GPU")
    print("conformance:", output.strip().splitlines()[-1], flush=True)


def describe(name: str, times: Times) -> str:
    text = f"{name:18}{times['ingot']:9.3f} ms"
    for key, label in (("graph", "PyTorch in a graph"), ("compile", "torch.compile")):
        if key in times:
            text += f"  {label} {times[key]:.3f} ms ({times[key] / times['ingot']:.2f}x)"
    if (kernel := KERNELS.get(name)) and kernel.operations:
        text += f"  {kernel.operations / times['ingot'] / 1e9:.0f} TFLOP/s"
    elif kernel:
        sizes = [2 * math.prod(shape) for shape in kernel.shapes]
        rate = (sum(sizes) + sizes[0]) / times["ingot"] / 1e6
        text += f"  {rate:.0f} GB/s"
        if "copy" in times:
            copy_rate = 2 * sizes[0] / times["copy"] / 1e6
            text += f", {rate / copy_rate:.2f} of a copy's {copy_rate:.0f}"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("jobs", nargs="*", help="groups or jobs (default: all in the bundle)")
    parser.add_argument("--profile", action="store_true", help="also list each kernel's time")
    parser.add_argument("--no-peers", action="store_true", help="only time what is in `speed`")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--no-sanitizer", action="store_true", help="leave compute-sanitizer out")
    arguments = parser.parse_intermixed_args()

    print(check.execute("bin/ingot-run", "--list-devices"), flush=True)
    jobs = [Job.load(path.parent) for path in sorted(Path("jobs").glob("*/*/job.json"))]
    jobs = [job for job in jobs if is_selected(job.name, arguments.jobs)]
    run = Run(arguments)
    run.check_all(jobs)
    results: dict[str, Times] = {}
    for job in (job for job in jobs if job.group == "speed"):
        run.attempt("timed", job.name, run.time_job, job, results)
        if times := results.get(job.folder.name):
            print(describe(job.folder.name, times), flush=True)

    if ratios := [t["ingot"] / t["compile"] for t in results.values() if "compile" in t]:
        print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} of torch.compile's time")
    for kind in sorted(run.passed | run.failed):
        print(f"{kind}: {run.passed[kind]} passed, {run.failed[kind]} failed")
    return 1 if run.failed or not run.passed else 0


if __name__ == "__main__":
    sys.exit(main())
