"""What a release wrote, or offered, goes on working. Nothing frozen here may be changed."""

import json
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from freeze import describe_interface
from harness import TOOLS, Case, assert_all_close, call, compile_model, run_module

HERE = Path(__file__).parent


def name_of(module):
    return str(module.relative_to(HERE).with_suffix(""))


@pytest.mark.parametrize(
    "module",
    [
        pytest.param(path, id=name_of(path), marks=[pytest.mark.aarch64] * (path.stem == "aarch64"))
        for path in sorted(HERE.glob("format-*/*/*.ingot"))
    ],
)
def test_frozen_modules_give_their_outputs(module, monkeypatch):
    monkeypatch.chdir(module.parent)
    case = Case(module.parent)
    flags = Path("flags.txt").read_text().split() if Path("flags.txt").exists() else []
    expected = [np.load(path) for path in case.files("expected")]
    call("ingot-inspect", module, "--verify")
    results = run_module(module, case.files("input"), *flags, outputs=len(expected))
    assert_all_close(results, expected)


@pytest.fixture
def fresh_module(tmp_path):
    return compile_model("func.func @main() { return }", tmp_path)


def version_of(module):
    return json.loads(call("ingot-inspect", module, "--json").stdout)["format_version"]


def test_every_format_version_is_frozen(fresh_module):
    for version in range(1, version_of(fresh_module) + 1):
        assert version_of(HERE / f"format-{version}/network/vmvx.ingot") == version


@pytest.mark.parametrize("tool", ["ingot-run", "ingot-inspect"])
def test_a_newer_format_is_refused_by_name(tool, fresh_module):
    version = version_of(fresh_module)
    # Nothing after the version need mean what it does today.
    fresh_module.write_bytes(
        fresh_module.read_bytes()[:8] + struct.pack("<Q", version + 1) + b"?" * 99
    )
    message = call(tool, fresh_module, status=1).stderr
    assert f"{fresh_module.name}' has format version {version + 1}" in message
    assert f"reads up to version {version}; update the runtime" in message


@pytest.mark.parametrize("part", ["compiler", "runtime"])
def test_every_frozen_function_is_exported(part):
    header = (HERE / f"api-1/include/ingot/{part}.h").read_text()
    declared = set(re.findall(r"_API\b[^;(]*\b(ingot_\w+)\(", header))
    library = TOOLS.parent / f"lib/libingot-{part}.so.1"
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    assert f"ingot_{part}_version" in declared
    assert declared - set(exported.split()) == set()


def test_flags_and_python_names_are_only_added():
    frozen, current = set((HERE / "interface.txt").read_text().splitlines()), describe_interface()
    assert frozen - set(current) == set()
    assert set(current) - frozen == set(), "add these lines to interface.txt"
