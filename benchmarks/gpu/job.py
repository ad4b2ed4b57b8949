"""One call of one module, as a folder of a bundle describes it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

# Arrays with more elements than this do not travel. They are drawn again where they are needed.
MOST_ELEMENTS = 1024


@dataclass
class Noise:
    """Stands for an array: normally distributed, within bounds."""

    shape: list[int]
    dtype: str
    mean: float = 0
    deviation: float = 1
    low: float = -1e4
    high: float = 1e4

    @staticmethod
    def like(array: np.ndarray) -> "Noise":
        figures = (array.mean(dtype=float), array.std(dtype=float), array.min(), array.max())
        return Noise(list(array.shape), array.dtype.name, *map(float, figures))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        # A prime number of elements, repeated, keeps gigabytes quick and their rows distinct.
        count = int(np.prod(self.shape))
        values = random.standard_normal(min(count, 4_194_301), np.float32)
        values = (values * self.deviation + self.mean).clip(self.low, self.high)
        if np.dtype(self.dtype).kind != "f":
            values = values.round()
        return np.resize(values.astype(self.dtype), self.shape)


@dataclass
class Job:
    """Its folder has `module.ingot`, and `input_N.npy` for each input that is not noise."""

    folder: Path
    outputs: int
    # What says which values are right: `expected_N.npy`, `model.onnx` on ONNX Runtime,
    # `cpu.ingot`, or the PyTorch peer of the same name.
    reference: Literal["files", "onnxruntime", "cpu", "torch"] = "files"
    flags: list[str] = field(default_factory=list)
    # By the input's position, and by the weight's name.
    inputs: dict[str, Noise] = field(default_factory=dict)
    weights: dict[str, Noise] = field(default_factory=dict)
    # By the output's position, where it is not the default of `assert_close`.
    tolerances: dict[str, float] = field(default_factory=dict)

    @property
    def group(self) -> str:
        return self.folder.parent.name

    @property
    def name(self) -> str:
        return f"{self.group}/{self.folder.name}"

    def save(self) -> None:
        fields = {key: value for key, value in asdict(self).items() if key != "folder"}
        (self.folder / "job.json").write_text(json.dumps(fields))

    @staticmethod
    def load(folder: Path) -> "Job":
        fields: dict[str, Any] = json.loads((folder / "job.json").read_text())
        for key in ("inputs", "weights"):
            fields[key] = {name: Noise(**noise) for name, noise in fields[key].items()}
        return Job(folder, **fields)

    def list_inputs(self) -> list[Path]:
        count = len(list(self.folder.glob("input_*.npy")))
        return [self.folder / f"input_{index}.npy" for index in range(count)]


def is_selected(name: str, words: list[str]) -> bool:
    """Each word is a group, a job or `group/job`, or the start of one. No words select all."""
    return not words or any(part.startswith(tuple(words)) for part in (name, name.split("/")[-1]))
