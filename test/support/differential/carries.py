"""Makes some of a program's inputs state: each takes what the call before computed."""

import random
from contextlib import suppress

import numpy as np

from differential.program import (
    CALLS,
    Body,
    UndefinedError,
    Value,
    evaluate,
    is_static,
    require,
)

# The value that each carried input takes in the next call.
Carries = dict[Value, Value]


def can_follow(source: Value, state: Value) -> bool:
    """A dynamic dimension of a state starts empty."""
    return (source.dtype, source.rank) == (state.dtype, state.rank) and all(
        given == taken if is_static(taken) else not is_static(given) and taken == (0, *given[:-1])
        for given, taken in zip(source.dims, state.dims, strict=True)
    )


def replay(main: Body, carries: Carries) -> None:
    """Computes every sample again. Nothing changes unless all are defined and keep their shapes."""
    values = [*main.arguments, *(value for node in main.nodes for value in node.results)]
    held = {state: np.zeros_like(state.samples[0]) for state in carries}
    calls = []
    for call in range(CALLS):
        known = {x: x.samples[call] for x in main.arguments} | held
        for node in main.nodes:
            known.update(zip(node.results, evaluate(node, call, known), strict=True))
            require(all(known[y].shape == y.samples[call].shape for y in node.results))
        held = {state: known.get(x, x.samples[call]) for state, x in carries.items()}
        calls.append(known)
    for value in values:
        value.samples = [known[value] for known in calls]


def add_carries(main: Body, seed: int) -> list[Value]:
    """Gives the inputs that became state. Their sources become the last results, in that order."""
    choices, carries = random.Random(seed), Carries()
    made = [value for node in main.nodes for value in node.results]
    for state in main.arguments:
        # Another input is a source too, which makes states that shift along or swap.
        fits = [x for x in [*main.arguments, *made * 4] if can_follow(x, state)]
        if set(fits) - {state} and choices.random() < 0.8:
            with suppress(UndefinedError):
                replay(main, more := carries | {state: choices.choice(fits)})
                carries = more
    main.results = [*main.results, *carries.values()]
    return list(carries)
