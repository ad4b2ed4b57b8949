"""What the machine is, and the most that it can do."""

import json
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from harness import call


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    name, family, model = (
        re.search(rf"^{field}\s*: (.*)", cpuinfo, re.MULTILINE)
        for field in ("model name", "cpu family", "model")
    )
    # A virtual machine's name may leave out the generation.
    if name and family and model:
        return f"{name[1]} (family {family[1]}, model {model[1]})"
    return platform.machine()


@dataclass(frozen=True)
class Peaks:
    # Of f32 multiply-adds in registers, for each instruction set.
    flop_per_s: dict[str, float]
    bytes_per_s: float


def measure_peaks(threads: int, working_set: int = 0) -> Peaks:
    """Memory is measured by reading `working_set` bytes, so that caches count as they may."""
    return Peaks(**json.loads(call("ingot-peaks", str(threads), str(working_set)).stdout))
