"""Runs the folders under cases/."""

from pathlib import Path

import pytest

from harness import Case, compile_model

CASES = [Case(path.parent) for path in sorted(Path(__file__).parent.glob("cases/*/about.txt"))]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.folder.name)


@each([case for case in CASES if case.files("expected")])
def test_gives_the_expected_values(case, target):
    case.check(target)


@each([case for case in CASES if not case.files("expected")])
def test_huge_shapes_give_a_small_module(case, target, tmp_path):
    module = compile_model(case.model, tmp_path, target=target)
    assert 0 < module.stat().st_size < 2**20
