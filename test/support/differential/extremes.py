"""Steps whose indices and bounds are inputs of the program, with values at and past the limits."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from differential.generator import INT64, LARGEST_TENSOR, Generator
from differential.program import CALLS, Dim, Value, require

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
HUGE_INTEGERS = [2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**61, 2**62, INT64_MAX - 1, INT64_MAX]
HUGE_INTEGERS += [*(-value for value in HUGE_INTEGERS), INT64_MIN]


class ExtremeGenerator(Generator):
    """For ONNX only, since the other input formats define no error for an index."""

    def __init__(self, seed: int, steps: Sequence[int]) -> None:
        super().__init__(seed, steps, for_onnx=True)

    def list_onnx_kinds(self) -> list[Callable[[Value], Value]]:
        kinds = [self.gather_by_input, self.scatter_by_input, self.slice_by_input]
        return [*super().list_onnx_kinds(), *kinds * 3, self.add_range]

    def add_integer_input(self, samples: Sequence[object]) -> Value:
        self.program.main.arguments.append(self.value([np.array(x, INT64) for x in samples]))
        return self.program.main.arguments[-1]

    def add_indices(self, extent: Dim, dims: Sequence[Dim]) -> Value:
        """An input of valid indices, of either sign, into an axis of `extent`."""
        shapes = [[dim[call] for dim in dims] for call in range(CALLS)]
        require(min(extent) and max(map(prod, shapes)) <= LARGEST_TENSOR)
        source = np.random.default_rng(self.random.getrandbits(32))
        return self.add_integer_input(
            [source.integers(-n, n, shape) for n, shape in zip(extent, shapes, strict=True)]
        )

    def draw_integer(self, small: Sequence[int]) -> int:
        return self.random.choice(self.random.choice([small, HUGE_INTEGERS]))

    def gather_by_input(self, x: Value) -> Value:
        axis = self.axis(x)
        dims = [self.dim() for _ in range(self.random.choice([0, 1, 1, 2]))]
        return self.add("Gather", x, self.add_indices(x.dims[axis], dims), axis=axis)

    def scatter_by_input(self, x: Value) -> Value:
        self.require_sums(x)
        axis = self.axis(x)
        updates = self.beside(x, axis)
        indices = self.add_indices(x.dims[axis], updates.dims)
        return self.add("ScatterAdd", x, indices, updates, axis=axis)

    def slice_by_input(self, x: Value) -> Value:
        """The inputs decide an extent, which a loop could not keep."""
        require(self.depth == 0)
        bounds = [
            self.add_integer_input([[self.draw_integer(small)] for _ in range(CALLS)])
            for small in ([0, 1, -1, -3], [0, 2, 9, -1], [1, 1, 2, -1, -3])
        ]
        return self.add("SliceBy", x, *bounds, axis=self.axis(x))

    def add_range(self, _: Value) -> Value:
        require(self.depth == 0)
        calls = []
        for _call in range(CALLS):
            start, limit = self.draw_integer([0, 5]), self.draw_integer([-7, 40])
            step = (limit - start) // self.random.choice([1, 3, 20]) or 1
            calls.append((start, limit, max(min(step, INT64_MAX), INT64_MIN)))
        return self.add("Range", *map(self.add_integer_input, zip(*calls, strict=True)))

    def corrupt_index(self) -> tuple[list[np.ndarray], int] | None:
        """Gives inputs with one index out of range, and that index, if some op can take one.

        The op becomes a result, since an element that nothing uses is not checked.
        """
        main = self.program.main
        candidates = [
            (node, call)
            for node in main.nodes
            for call in range(CALLS)
            if node.op in ("Gather", "ScatterAdd")
            and node.inputs[1] in main.arguments
            and node.inputs[1].samples[call].size
            and node.results[0].samples[call].size
        ]
        if not candidates:
            return None
        node, call = self.random.choice(candidates)
        main.results += node.results
        extent = node.inputs[0].dims[node.options["axis"]][call]
        index = self.draw_integer([extent, extent + 1, -extent - 1])
        indices = node.inputs[1].samples[call].copy()
        np.put(indices, self.random.randrange(indices.size), index)
        return [indices if x is node.inputs[1] else x.samples[call] for x in main.arguments], index
