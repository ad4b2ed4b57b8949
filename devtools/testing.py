"""Runs lit, CTest and pytest, and adds up their JUnit reports."""

import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from devtools.workspace import BUILD, JOBS, OLDEST_VENV, VENV, announce, succeeds

Environment = Mapping[str, str]
Tally = Counter[str]


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
    return "skipped" if skipped else "passed"


def read_cases(report: Path) -> list[ElementTree.Element]:
    return list(ElementTree.parse(report).iter("testcase")) if report.exists() else []


def tally(cases: list[ElementTree.Element], succeeded: bool) -> Tally:
    counts = Counter(map(outcome, cases))
    # A runner that dies may leave no report, and must not look like a success.
    if not succeeded:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def run_lit(reports: Path, build: Path, env: Environment) -> Tally:
    announce("lit")
    report = reports / "lit.xml"
    flags = ["-sv", f"-j{JOBS}", f"--xunit-xml-output={report}"]
    succeeded = succeeds(VENV / "bin" / "lit", *flags, build / "test", env=env)
    return tally(read_cases(report), succeeded)


def run_ctest(reports: Path, build: Path, env: Environment) -> Tally:
    announce("CTest")
    report = reports / "ctest.xml"
    flags = ["--output-on-failure", "--timeout", "600", "--exclude-regex", "^lit$"]
    env = {**env, "GTEST_OUTPUT": f"xml:{reports}/gtest/"}
    succeeded = succeeds("ctest", "--test-dir", build, "--output-junit", report, *flags, env=env)
    # CTest sees a GoogleTest program as one test, so its own report is used where it left one.
    cases = []
    for program in read_cases(report):
        cases += read_cases(reports / "gtest" / f"{program.get('name')}.xml") or [program]
    return tally(cases, succeeded)


def run_pytest(reports: Path, arguments: list[str], env: Environment, venv: Path = VENV) -> Tally:
    announce("pytest")
    report = reports / "pytest.xml"
    flags = ["-q", f"--junitxml={report}", *arguments]
    # A package's build takes every core, and what huge models cost is measured.
    if not {"--packaging", "--scale"} & set(arguments):
        flags += [f"--numprocesses={JOBS}", "--dist=loadfile"]
    succeeded = succeeds(venv / "bin" / "pytest", *flags, env=env)
    return tally(read_cases(report), succeeded)


def run_tests(for_pytest: list[str], build: Path = BUILD, env: Environment | None = None) -> bool:
    env = {"INGOT_BIN": str(build / "bin"), **(env or {})}
    with tempfile.TemporaryDirectory() as scratch:
        reports = Path(scratch)
        total = run_lit(reports, build, env) + run_ctest(reports, build, env)
        total += run_pytest(reports, for_pytest, env)
    return report_total(total)


def run_oldest_python_tests() -> bool:
    """Runs the tests of the Python package and the JAX plugin on the oldest supported Python."""
    with tempfile.TemporaryDirectory() as scratch:
        return report_total(run_pytest(Path(scratch), ["test/python", "test/jax"], {}, OLDEST_VENV))


def report_total(total: Tally) -> bool:
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return total["failed"] == 0
