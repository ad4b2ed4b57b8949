"""Each fuzzer gets through its seeds, and through every input that once broke it."""

import subprocess

import pytest

from fuzz_seeds import SEEDS, write_seeds
from harness import ROOT, TIMEOUT_SECONDS, TOOLS


@pytest.mark.parametrize("name", SEEDS)
def test_replay(name, tmp_path):
    write_seeds(name, tmp_path)
    files = [*tmp_path.iterdir(), *(ROOT / "test/fuzz/findings" / name).glob("*")]
    fuzzer = TOOLS.parent / f"test/fuzz/ingot-fuzz-{name}"
    done = subprocess.run([fuzzer, *files], capture_output=True, timeout=TIMEOUT_SECONDS)
    log = done.stderr.decode(errors="replace")
    assert done.returncode == 0, log[log.rfind("Running: ") :]
    assert log.count("Running: ") == len(files) > 3
