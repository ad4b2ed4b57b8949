"""Sequences that begin and end inside a graph."""

import numpy as np


def test_splits(g, check):
    x = g.input(g.random(7, 3, 4), "n c")
    threes = g("SplitToSequence", x, 3)
    g("SequenceLength", threes)
    for position in [0, -1, g.input(np.array(1, np.int64))]:
        g("SequenceAt", threes, position)
    g("SequenceAt", g("SplitToSequence", x, axis=1, keepdims=0), 2)
    g("SequenceAt", g("SplitToSequence", x, [1, 3], axis=-1), 1)
    g("ConcatFromSequence", g("SplitToSequence", x, axis=2), axis=0)
    check()


def test_lists(g, check):
    x, y = g.input(g.random(2, 3), "n"), g.input(g.random(2, 3), "n")
    items = g("SequenceInsert", g("SequenceConstruct", x, y), g("Add", x, y), -1)
    g("ConcatFromSequence", items, axis=-1, new_axis=1)
    g("ConcatFromSequence", g("SequenceErase", items, 0), axis=0)
    g("SequenceAt", g("SequenceInsert", g("SequenceEmpty"), y), 0)
    check()
