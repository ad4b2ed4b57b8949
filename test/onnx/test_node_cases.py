"""The onnx package's node tests, and the page that reports on them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from node_cases import collect
from operator_page import PAGE, read_rejected_operators, render_page

CASE_COUNT = 2199
SAMPLE_STRIDE = 29
# An error names the node or the input that it is about.
REJECTION = re.compile(r"exited with 1.*\berror: .*\b(node|nodes|input) '", re.DOTALL)


@pytest.fixture(scope="module")
def cases():
    return collect()


@pytest.fixture(scope="module")
def known_failures():
    lines = Path(__file__).with_name("known-failures.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def lists_only_rejected_operators(fault):
    """Whether the error lists operators, each from another domain or rejected in the manual."""
    names = re.findall(r"^  (\S+) \(opset", fault, re.MULTILINE)
    return names and all("." in name or name in read_rejected_operators() for name in names)


def test_number_of_cases(cases, known_failures):
    assert len(cases) == CASE_COUNT
    for pattern in known_failures:
        assert any(fnmatchcase(case.name, pattern) for case in cases), f"{pattern} names no case"


def test_cases(cases, known_failures, target, request, quick_start):
    runs_all = target in ["host", request.config.getoption("--all-node-cases")]
    chosen = cases if runs_all else cases[::SAMPLE_STRIDE]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = list(pool.map(lambda case: case.find_fault(target), chosen))

    surprises = []
    for case, fault in zip(chosen, faults, strict=True):
        is_listed = any(fnmatchcase(case.name, pattern) for pattern in known_failures)
        if is_listed or lists_only_rejected_operators(fault or ""):
            if not REJECTION.search(fault or ""):
                surprises.append(f"{case.name} is not rejected by name: {fault or 'it passes'}")
        elif fault:
            surprises.append(f"{case.name}: {fault}")
    assert not surprises, "\n".join(surprises)

    if runs_all:
        passes = faults.count(None)
        advised = [case for case, x in zip(cases, faults, strict=True) if x and "--bind" in x]
        bound = passes + sum(not case.find_fault(target, bind=True) for case in advised)
        figures = " | ".join(f"{count:,} ({count / len(cases):.1%})" for count in [passes, bound])
        row = re.search(rf"^\| [^|]*`{target}`[^|]* \| (.*) \|$", PAGE.read_text(), re.MULTILINE)
        assert (row and row[1]) == figures


def test_operator_page_is_current():
    assert PAGE.read_text() == render_page(), "run test/support/operator_page.py"
