"""The checks that everything else relies on cannot pass by mistake."""

from xml.etree import ElementTree

import numpy as np
import pytest

from devtools import layers, testing, tidy
from harness import assert_close


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.float32([1, 2.01]), np.float32([1, 2])),
        (np.float32([1, np.nan]), np.float32([1, 2])),
        (np.float32([1, 2]), np.float32([1, np.nan])),
        (np.float32([np.inf, 2]), np.float32([np.inf, 1])),
        (np.float64([2e300]), np.float64([1e300])),
        (np.int64([2**60 + 1]), np.int64([2**60])),
        (np.float32([[1]]), np.float32([1])),
        (np.float64([1]), np.float32([1])),
    ],
)
def test_comparison_rejects(got, want):
    with pytest.raises(AssertionError):
        assert_close(got, want)


def test_a_runner_that_dies_counts_as_a_failure():
    assert testing.tally([], succeeded=False) == {"failed": 1}


def test_reports_are_added_up():
    cases = ElementTree.fromstring(
        "<s><testcase/><testcase><failure/></testcase><testcase><error/></testcase>"
        "<testcase><skipped/></testcase></s>"
    )
    assert testing.tally(list(cases), succeeded=False) == {"passed": 1, "failed": 2, "skipped": 1}


def test_clang_tidy_verdicts_follow_content_and_not_place(tmp_path, monkeypatch):
    monkeypatch.setattr(tidy, "tool_version", lambda: b"22")

    def stamp(checkout, inner="int a;", settings="Checks: a", flags=""):
        root = tmp_path / checkout
        (root / "generated").mkdir(parents=True)
        (root / ".clang-tidy").write_text(settings)
        (root / "Main.cpp").write_text('#include <vector>\n#include "Outer.h"\n')
        (root / "Outer.h").write_text('#include "Inner.inc"\n')
        (root / "generated" / "Inner.inc").write_text(inner)
        monkeypatch.setattr(tidy, "ROOT", root)
        return tidy.Unit(root / "Main.cpp", f"c++ -isystem {root}/generated {flags}").stamp()

    original = stamp("original")
    assert stamp("moved") == original
    assert stamp("header", inner="int b;") != original
    assert stamp("settings", settings="Checks: b") != original
    assert stamp("flags", flags="-DNDEBUG") != original


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("dialects/Flow/FlowOps.td", "passes/flow/Passes.td"),
        ("passes/flow/Fuse.cpp", "target/Table.h"),
        ("passes/flow/Fuse.cpp", "../../target/Table.h"),
        ("target/Table.cpp", "compiler/Options.h"),
        ("compiler/Compile.cpp", "runtime/vm/Context.h"),
        ("runtime/vm/Context.cpp", "llvm/ADT/ArrayRef.h"),
        ("runtime/format/Opcodes.h", "runtime/base/Status.h"),
        ("tools/ingot-run/Main.cpp", "runtime/module/Module.h"),
    ],
)
def test_an_include_against_the_layers_is_found(path, name):
    (breach,) = layers.find_breaches(path, ["vector", name, path])
    assert name in breach
