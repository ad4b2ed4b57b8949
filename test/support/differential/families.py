"""The kinds of generated program. A seed and a list of steps name one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from differential.as_mlir import write_mlir
from differential.as_onnx import write_onnx
from differential.as_stablehlo import write_stablehlo
from differential.carries import add_carries
from differential.extremes import ExtremeGenerator
from differential.floats import RandomGraph
from differential.generator import Generator
from differential.outliers import OutlierNetwork
from differential.program import CALLS
from harness import assert_close, run_failing_module, run_module
from reference import run_reference
from state import run_steps

# The inputs, and the results that they must give.
Call = tuple[list[np.ndarray], list[np.ndarray]]


class Family(ABC):
    # None is the usual one for each type.
    tolerance: float | None = None
    has_two_devices = False
    carries = False
    flags: Sequence[str] = ()
    run_flags: Sequence[str] = ()

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        self.seed, self.steps = seed, list(steps)

    @abstractmethod
    def write(self) -> str | onnx.ModelProto: ...

    @abstractmethod
    def calls(self) -> list[Call]: ...

    def run(self, module: Path) -> list[list[np.ndarray]]:
        """The results of each call, in one round or more."""
        return [
            run_module(module, inputs, *self.run_flags, outputs=len(expected))
            for inputs, expected in self.calls()
        ]

    def check_results(self, results: list[np.ndarray], expected: list[np.ndarray]) -> None:
        for index, (got, want) in enumerate(zip(results, expected, strict=True)):
            if got.dtype.kind == want.dtype.kind == "V":
                got, want = (array.view(want.dtype).astype(np.float32) for array in (got, want))
            assert_close(got, want, self.tolerance, name=f"output {index}")


class Exact(Family):
    """Every element type, views, updates, control flow and devices, against NumPy."""

    tolerance = 0.0

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        generator = self.create_generator()
        self.program, self.has_two_devices = generator.program, len(generator.devices) > 1
        self.state = add_carries(self.program.main, seed) if self.carries else []

    def create_generator(self) -> Generator:
        return Generator(self.seed, self.steps, isinstance(self, ExactOnnx), self.carries)

    def list_carries(self, inputs: Sequence[str], outputs: Sequence[str]) -> list[str]:
        """The flags, given the names of all the inputs and outputs."""
        names = dict(zip(self.program.main.arguments, inputs, strict=True))
        pairs = zip(outputs[len(outputs) - len(self.state) :], self.state, strict=True)
        return [f"--carry={output}={names[state]}" for output, state in pairs]

    def calls(self) -> list[Call]:
        main = self.program.main
        inputs = [x for x in main.arguments if x not in self.state]
        outputs = main.results[: len(main.results) - len(self.state)]
        return [
            ([x.samples[call] for x in inputs], [y.samples[call] for y in outputs])
            for call in range(CALLS)
        ]

    def run(self, module: Path) -> list[list[np.ndarray]]:
        if not self.state:
            return super().run(module)
        steps = [("main", inputs) for inputs, _ in self.calls()]
        # The second round finds the memory that the first has left.
        return run_steps(module, [*steps, None, *steps])


class ExactMlir(Exact):
    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        self.has_state = seed % 3 == 0 and not self.carries
        self.run_flags = ["--calls=3"] * self.has_state
        inputs, outputs = self.program.main.arguments, self.program.main.results
        self.flags = self.list_carries(
            [f"input{index}" for index in range(len(inputs))],
            [f"output{index}" for index in range(len(outputs))],
        )

    def write(self) -> str:
        return write_mlir(self.program, delays=self.has_state)


class ExactOnnx(Exact):
    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        devices = {node.device for node in self.program.main.nodes if not node.bodies} - {""}
        graph = self.write().graph
        self.flags = [
            *(f"--place=*@{device}={device}" for device in sorted(devices)),
            *self.list_carries([x.name for x in graph.input], [y.name for y in graph.output]),
        ]

    def write(self) -> onnx.ModelProto:
        return write_onnx(self.program)


class ExtremeOnnx(ExactOnnx):
    """Indices and bounds that are inputs, and one more call whose index is out of range."""

    def create_generator(self) -> Generator:
        generator = ExtremeGenerator(self.seed, self.steps)
        self.failing_call = generator.corrupt_index()
        return generator

    def run(self, module: Path) -> list[list[np.ndarray]]:
        if self.failing_call:
            inputs, index = self.failing_call
            message = run_failing_module(module, inputs)
            if f"index {index} is outside" not in message:
                raise AssertionError(f"the error does not name index {index}: {message}")
        return super().run(module)


class CarriedMlir(ExactMlir):
    carries = True


class CarriedOnnx(ExactOnnx):
    carries = True


class ExactStablehlo(Exact):
    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        self.has_two_devices = False

    def write(self) -> str:
        return write_stablehlo(self.program)


class FloatOnnx(Family):
    """Convolutions, norms and softmax in f32, against ONNX Runtime."""

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        self.graph = RandomGraph(seed, steps).graph

    def write(self) -> onnx.ModelProto:
        return self.graph.model()

    def calls(self) -> list[Call]:
        return [(self.graph.arrays, run_reference(self.write(), self.graph.arrays))]


class OutlierOnnx(Family):
    """Convolutions on images with outliers, NaN and infinities, against NumPy in f64."""

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps)
        self.network = OutlierNetwork(seed, self.steps)

    def write(self) -> onnx.ModelProto:
        return self.network.graph.model()

    def calls(self) -> list[Call]:
        return [(self.network.graph.arrays, [self.network.expected.astype(np.float32)])]

    def check_results(self, results: list[np.ndarray], expected: list[np.ndarray]) -> None:
        self.network.check_result(*results)


def generate(seed: int) -> Family:
    families: list[type[Family]] = [ExactOnnx, ExactMlir, ExactStablehlo, FloatOnnx]
    families += [ExtremeOnnx, ExactMlir, CarriedOnnx, CarriedMlir, ExtremeOnnx, OutlierOnnx]
    return families[seed % len(families)](seed, range(6 + seed % 11))
