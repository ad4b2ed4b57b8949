"""A pytest plugin that turns tests for the stand-in's NVIDIA GPU into jobs for a real one.

A module is compiled for the bundle's target, and each call is written down and not made. The job is
complete when the test compares the results. A test that looks at them in another way is skipped.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pytest

import harness
import limits
from benchmarks.gpu.job import Job


@dataclass
class Pending:
    job: Job
    index: int

    def __getattr__(self, name: str) -> NoReturn:
        pytest.skip("the test needs the values")


class Recorder:
    def __init__(self, folder: Path, target: str) -> None:
        self.folder, self.target = folder, target
        self.jobs: list[Job] = []
        self.name = ""
        self.plain: dict[str, Any] = {}
        for name in ("call", "compile_model", "run_module", "assert_close"):
            self.plain[name] = getattr(harness, name)
            setattr(harness, name, getattr(self, name))
        self.plain["compile_with_limits"] = limits.compile_with_limits
        limits.compile_with_limits = self.compile_with_limits

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.name = re.sub(r"\W+", "-", item.name.removeprefix("test_")).strip("-")

    def pytest_sessionfinish(self) -> None:
        for job in self.jobs:
            if len(list(job.folder.glob("expected_*.npy"))) == job.outputs:
                job.save()
            else:
                shutil.rmtree(job.folder)

    def call(self, tool: str, *arguments: Any, status: int = 0) -> Any:
        if tool in ("ingot-run", "ingot-bench"):
            pytest.skip("the test runs a tool by itself")
        if any(str(argument).startswith("--extract") for argument in arguments):
            pytest.skip("the test reads the code of its own target")
        return self.plain["call"](tool, *arguments, status=status)

    def compile_model(self, model: Any, folder: Path, *flags: str, target: str = "host") -> Path:
        if not target.startswith("sm_"):
            pytest.skip("the test is about another target")
        module = folder / "recorded.ingot"
        source = harness.write_model(model, folder)
        harness.call("ingot-compile", source, "-o", module, f"--target={self.target}", *flags)
        return module

    def compile_with_limits(
        self, model: harness.Model, folder: Path, target: str, limits: Mapping[str, int]
    ) -> Path:
        if not target.startswith("sm_"):
            pytest.skip("the test is about another target")
        module: Path = self.plain["compile_with_limits"](model, folder, self.target, limits)
        return module.rename(folder / "recorded.ingot")

    def run_module(
        self, module: Path, inputs: Sequence[np.ndarray | Path], *flags: str, outputs: int = 1
    ) -> list[Pending]:
        if module.name != "recorded.ingot" or any("/" in flag for flag in flags):
            pytest.skip("the call needs files of its own")
        job = Job(self.folder / f"{self.name}-{len(self.jobs)}", outputs, flags=list(flags))
        self.jobs.append(job)
        job.folder.mkdir(parents=True)
        shutil.copy(module, job.folder / "module.ingot")
        for index, value in enumerate(inputs):
            if isinstance(value, Path):
                shutil.copy(value, job.folder / f"input_{index}.npy")
            else:
                np.save(job.folder / f"input_{index}.npy", value)
        return [Pending(job, index) for index in range(outputs)]

    def assert_close(
        self, got: Any, want: np.ndarray, tolerance: float | None = None, name: str = "output"
    ) -> None:
        if not isinstance(got, Pending):
            self.plain["assert_close"](got, want, tolerance, name)
            return
        np.save(got.job.folder / f"expected_{got.index}.npy", want)
        if tolerance is not None:
            got.job.tolerances[str(got.index)] = tolerance


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record-into", type=Path)
    parser.addoption("--record-for", metavar="TARGET")


def pytest_configure(config: pytest.Config) -> None:
    folder, target = config.getoption("record_into"), config.getoption("record_for")
    config.pluginmanager.register(Recorder(folder, target))
