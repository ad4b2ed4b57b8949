"""Compiles a trained network with Ingot and has it read handwritten digits that it never saw."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("INGOT_BIN", HERE.parents[1] / "build" / "bin"))
SIDE = 8
SHADES = " ░▒▓█" if sys.stdout.encoding.lower().startswith("utf") else " .+#@"
PER_ROW = 4
SHOWN = 8
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Answer:
    digit: int
    probability: float

    def agrees_with(self, other: "Answer") -> bool:
        return self.digit == other.digit and abs(self.probability - other.probability) <= TOLERANCE


@dataclass(frozen=True)
class Sample:
    label: int
    pytorch: Answer
    pixels: list[int]


def load_samples() -> list[Sample]:
    rows = [line.split() for line in (HERE / "held-out.txt").read_text().splitlines()[1:]]
    return [
        Sample(int(label), Answer(int(digit), float(probability)), [int(p, 17) for p in pixels])
        for label, digit, probability, pixels in rows
    ]


def call(tool: str, *arguments: str, folder: str) -> None:
    """Shows a command and runs it in `folder`."""
    if not (TOOLS / tool).exists():
        raise SystemExit(f"error: {TOOLS / tool} is missing; run ./dev build")
    print(f"$ {tool} {shlex.join(arguments)}", flush=True)
    start = time.perf_counter()
    command = [str(TOOLS / tool), *arguments]
    done = subprocess.run(command, cwd=folder, check=False)
    if done.returncode != 0:
        raise SystemExit(f"error: {tool} exited with {done.returncode}")
    print(f"  took {(time.perf_counter() - start) * 1000:.0f} ms")


def load_floats(path: Path) -> list[float]:
    """The elements of a float32 .npy file, whose header is one line after ten fixed bytes."""
    data = path.read_bytes()
    return array("f", data[data.index(b"\n", 10) + 1 :]).tolist()


def read_digits(samples: Sequence[Sample]) -> list[Answer]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "digits.onnx").symlink_to(HERE / "digits.onnx")
        pixels = array("f", (ink for sample in samples for ink in sample.pixels))
        Path(folder, "images.bin").write_bytes(pixels.tobytes())
        images = f"{len(samples)}x1x{SIDE}x{SIDE}xf32=@images.bin"

        call("ingot-compile", "digits.onnx", "-o", "digits.ingot", folder=folder)
        call("ingot-run", "digits.ingot", f"--input={images}", "--output=@out.npy", folder=folder)
        values = load_floats(Path(folder, "out.npy"))

    rows = [values[start : start + 10] for start in range(0, len(values), 10)]
    return [Answer(row.index(max(row)), max(row)) for row in rows]


def draw(sample: Sample, answer: Answer) -> list[str]:
    """Two characters make a pixel about square."""
    shades = [2 * SHADES[(ink + 1) // 4] for ink in sample.pixels]
    lines = ["".join(shades[row * SIDE : (row + 1) * SIDE]) for row in range(SIDE)]
    verdict = f"{answer.probability:.0%}" if answer.digit == sample.label else f"is {sample.label}"
    return [*lines, f"reads {answer.digit} ({verdict})".center(2 * SIDE)]


def main() -> int:
    samples = load_samples()
    results = list(zip(samples, read_digits(samples), strict=True))

    for start in range(0, SHOWN, PER_ROW):
        print()
        for line in zip(*(draw(*pair) for pair in results[start : start + PER_ROW]), strict=True):
            print("   ".join(line).rstrip())

    right = sum(answer.digit == sample.label for sample, answer in results)
    same = sum(answer.agrees_with(sample.pytorch) for sample, answer in results)
    print(f"\n{right} of {len(results)} held-out digits read correctly.")
    print(f"{same} of {len(results)} answers match PyTorch's, in digit and in probability.")
    return 0 if same == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
