"""Random programs that mix updates, aliases, control flow, globals and devices, with their meaning.

Each statement is written as MLIR and as a NumPy step over immutable arrays, which is the oracle for
every decision to write in place, share memory or skip a wait.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

LENGTH = 8
TYPE = f"tensor<{LENGTH}xi32>"
HALF = f"tensor<{LENGTH // 2}xi32>"
DEVICES = ["a", "b"]
GLOBALS = {"@first": 3, "@second": -5}
ARGUMENTS = 2
RESULTS = 4

Environment = dict[str, Any]


def declare_globals() -> str:
    return "".join(
        f"util.global private mutable {name} = dense<{value}> : {TYPE}\n"
        for name, value in GLOBALS.items()
    )


def initial_state() -> Environment:
    return {name: np.full(LENGTH, value, np.int32) for name, value in GLOBALS.items()}


def types(names: Sequence[str]) -> str:
    return ", ".join(TYPE for _ in names)


def typed(names: Sequence[str]) -> str:
    return f"{', '.join(names)} : {types(names)}"


@dataclass
class Block:
    tensors: list[str]
    lines: list[str] = field(default_factory=list)
    steps: list[Callable[[Environment], None]] = field(default_factory=list)

    def run(self, values: Environment, results: Sequence[str]) -> list[np.ndarray]:
        for step in self.steps:
            step(values)
        return [values[name] for name in results]


class Function:
    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self.random = random.Random(seed)
        self.count = 0
        self.arguments = self.names(ARGUMENTS)
        self.body, self.results = self.block(self.arguments, 12, RESULTS, depth=0)

    def text(self) -> str:
        arguments = ", ".join(f"{name}: {TYPE}" for name in self.arguments)
        return "\n".join(
            [
                f"func.func @{self.name}({arguments}) -> ({types(self.results)}) {{",
                *(f"%c{n} = arith.constant {n} : index" for n in range(LENGTH)),
                *self.body.lines,
                f"return {typed(self.results)}",
                "}\n",
            ]
        )

    def call(self, state: Environment, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Returns the results, and updates the globals in `state`."""
        values = state | dict(zip(self.arguments, inputs, strict=True))
        results = self.body.run(values, self.results)
        state.update({name: values[name] for name in GLOBALS})
        return results

    def names(self, count: int) -> list[str]:
        self.count += count
        return [f"%v{self.count - index}" for index in range(count)]

    def pick(self, block: Block) -> str:
        # Favouring recent values makes them die, which is what allows writing in place.
        return self.random.choice(block.tensors[-self.random.choice([1, 2, 4, 100]) :])

    def block(
        self, visible: list[str], size: int, results: int, depth: int
    ) -> tuple[Block, list[str]]:
        block = Block(list(visible))
        simple = [self.add, self.add, self.update, self.update, self.constant, self.transfer]
        simple += [self.load, self.store]
        for _ in range(size):
            if depth < 2 and self.random.random() < 0.2:
                self.random.choice([self.branch, self.for_loop, self.while_loop])(block, depth + 1)
            else:
                self.random.choice(simple)(block)
        return block, [self.pick(block) for _ in range(results)]

    def define(self, block: Block, text: str, compute: Callable[[Environment], Any]) -> None:
        (name,) = self.names(1)
        block.lines.append(f"{name} = {text}")
        block.steps.append(lambda values: values.update({name: compute(values)}))
        block.tensors.append(name)

    def add(self, block: Block) -> None:
        a, b = self.pick(block), self.pick(block)
        self.define(block, f"arith.addi {a}, {b} : {TYPE}", lambda values: values[a] + values[b])

    def constant(self, block: Block) -> None:
        elements = [self.random.randrange(100) for _ in range(LENGTH)]
        text = f"arith.constant dense<{elements}> : {TYPE}"
        self.define(block, text, lambda _: np.array(elements, np.int32))

    def update(self, block: Block) -> None:
        source, target, (part,) = self.pick(block), self.pick(block), self.names(1)
        size = LENGTH // 2
        start, at = self.random.randint(0, size), self.random.randint(0, size)
        block.lines.append(
            f"{part} = tensor.extract_slice {source}[{start}] [{size}] [1] : {TYPE} to {HALF}"
        )

        def compute(values: Environment) -> Any:
            result = values[target].copy()
            result[at : at + size] = values[source][start : start + size]
            return result

        text = f"tensor.insert_slice {part} into {target}[{at}] [{size}] [1] : {HALF} into {TYPE}"
        self.define(block, text, compute)

    def transfer(self, block: Block) -> None:
        source, device = self.pick(block), self.random.choice(DEVICES)
        text = f"flow.tensor.transfer {source} : {TYPE} to @{device}"
        self.define(block, text, lambda values: values[source])

    def load(self, block: Block) -> None:
        name = self.random.choice(list(GLOBALS))
        self.define(block, f"util.global.load {name} : {TYPE}", lambda values: values[name])

    def store(self, block: Block) -> None:
        source, name = self.pick(block), self.random.choice(list(GLOBALS))
        block.lines.append(f"util.global.store {source}, {name} : {TYPE}")
        block.steps.append(lambda values: values.update({name: values[source]}))

    def read_count(self, block: Block) -> str:
        """Reads a number from 0 to 3 back to the host."""
        source, at = self.pick(block), self.random.randrange(LENGTH)
        element, index, count = self.names(3)
        block.lines += [
            f"{element} = tensor.extract {source}[%c{at}] : {TYPE}",
            f"{index} = arith.index_cast {element} : i32 to index",
            f"{count} = arith.andi {index}, %c3 : index",
        ]
        block.steps.append(lambda values: values.update({count: int(values[source][at]) & 3}))
        return count

    def branch(self, block: Block, depth: int) -> None:
        count, (condition,), results = self.read_count(block), self.names(1), self.names(2)
        arms = [self.block(block.tensors, self.random.randint(0, 3), 2, depth) for _ in range(2)]
        block.lines.append(f"{condition} = arith.cmpi ult, {count}, %c2 : index")
        block.lines.append(f"{', '.join(results)} = scf.if {condition} -> ({types(results)}) {{")
        for (arm, yielded), end in zip(arms, ["} else {", "}"], strict=True):
            block.lines += [*arm.lines, f"scf.yield {typed(yielded)}", end]

        def step(values: Environment) -> None:
            arm, yielded = arms[values[count] >= 2]
            values.update(zip(results, arm.run(values, yielded), strict=True))

        block.steps.append(step)
        block.tensors += results

    def for_loop(self, block: Block, depth: int) -> None:
        count, (index,) = self.read_count(block), self.names(1)
        carried, results = self.names(3), self.names(3)
        initial = [self.pick(block) for _ in carried]
        body, yielded = self.block(block.tensors + carried, self.random.randint(1, 4), 3, depth)
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(carried, initial, strict=True))
        block.lines += [
            f"{', '.join(results)} = scf.for {index} = %c0 to {count} step %c1",
            f"iter_args({pairs}) -> ({types(results)}) {{",
            *body.lines,
            f"scf.yield {typed(yielded)}",
            "}",
        ]

        def step(values: Environment) -> None:
            state = [values[name] for name in initial]
            for _ in range(values[count]):
                values.update(zip(carried, state, strict=True))
                state = body.run(values, yielded)
            values.update(zip(results, state, strict=True))

        block.steps.append(step)
        block.tensors += results

    def while_loop(self, block: Block, depth: int) -> None:
        count, (left, more, kept, fewer, last) = self.read_count(block), self.names(5)
        carried, passed, results = self.names(2), self.names(2), self.names(2)
        initial = [self.pick(block) for _ in carried]
        test, forwarded = self.block(block.tensors + carried, self.random.randint(0, 2), 2, depth)
        body, yielded = self.block(block.tensors + passed, self.random.randint(1, 3), 2, depth)
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(carried, initial, strict=True))
        all_types = f"index, {types(results)}"
        block.lines += [
            f"{last}, {', '.join(results)} = scf.while ({left} = {count}, {pairs})",
            f": ({all_types}) -> ({all_types}) {{",
            *test.lines,
            f"{more} = arith.cmpi ne, {left}, %c0 : index",
            f"scf.condition({more}) {left}, {', '.join(forwarded)} : {all_types}",
            "} do {",
            f"^body({kept}: index, {', '.join(f'{name}: {TYPE}' for name in passed)}):",
            *body.lines,
            f"{fewer} = arith.subi {kept}, %c1 : index",
            f"scf.yield {fewer}, {', '.join(yielded)} : {all_types}",
            "}",
        ]

        def step(values: Environment) -> None:
            values.update(zip(carried, [values[name] for name in initial], strict=True))
            state = test.run(values, forwarded)
            for _ in range(values[count]):
                values.update(zip(passed, state, strict=True))
                values.update(zip(carried, body.run(values, yielded), strict=True))
                state = test.run(values, forwarded)
            values.update(zip(results, state, strict=True))

        block.steps.append(step)
        block.tensors += results
