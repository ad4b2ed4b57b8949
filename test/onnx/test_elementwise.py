"""Elementwise operators against ONNX Runtime."""

import itertools

import numpy as np

from graphs import data_type

COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]


def test_float_functions(g, check):
    x = g.input(3 * g.random(3, 7), "n m")
    unit = g.input(np.tanh(g.random(3, 7)), "n m")
    large = g.input(1 + np.exp(g.random(3, 7)), "n m")
    for name in ["Neg", "Abs", "Sign", "Reciprocal", "Floor", "Ceil", "Round", "Exp", "Erf"]:
        g(name, x)
    for name in ["Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh", "Tanh", "Asinh"]:
        g(name, x)
    for name in ["Asin", "Acos", "Atanh"]:
        g(name, unit)
    for name in ["Sqrt", "Log", "Acosh"]:
        g(name, large)
    for exponent in [x, 2.0, 3.0, 0.5, -1.0, np.int64(2), np.int32(5)]:
        g("Pow", large, exponent)
    check()


def test_activations(g, check):
    g.opset = 24
    x = g.input(np.float32([[-100, -3.5, -1, -0.25, 0], [1e-3, 0.5, 1, 4, 100]]), "n m")
    for name in ["Relu", "Sigmoid", "HardSwish", "Softplus", "Softsign", "Mish", "Gelu", "Shrink"]:
        g(name, x)
    for name in ["LeakyRelu", "ThresholdedRelu", "Elu", "Celu", "Selu", "HardSigmoid", "Swish"]:
        g(name, x)
        g(name, x, alpha=0.7)
    g("Gelu", x, approximate="tanh")
    g("Shrink", x, lambd=0.9, bias=0.5)
    g("PRelu", x, g.input(g.random(2, 1), "n"))
    low = g.input(np.array(-1, np.float32))
    for bounds in [(), (low,), ("", 0.5), (low, 2.0), (3.0, 2.0)]:
        g("Clip", x, *bounds)
    g.multi("Dropout", 2, x, 0.5, False)
    check()


def test_special_values(g, check):
    values = np.float32([np.nan, np.inf, -np.inf, 0, -2.5, 0.5])
    x, y = g.input(values[:, None], "n"), g.input(values, "n")
    for name in ["Add", "Mul", "Div", "Min", "Max", *COMPARISONS]:
        g(name, x, y)
    for name in ["IsNaN", "IsInf", "Round"]:
        g(name, y)
    g("IsInf", y, detect_negative=0)
    g("IsInf", y, detect_positive=0)
    g("Cast", y, to=data_type(bool))
    check()


def test_broadcasting(g, check):
    for dtype in [np.float16, np.float32, np.float64]:
        x = g.input(g.random(2, 1, 5, dtype=dtype), "a b c")
        y = g.input(g.random(3, 1, dtype=dtype), "d e")
        z = g.input(g.random(dtype=dtype))
        g("Sub", x, y)
        g("Mod", x, y, fmod=1)
        g("Sum", x, y, z)
        g("Where", g("Less", z, y), x, z)
        g("Tanh", z)
    g("Mean", g.input(g.random(4), "f"), 1.0, g.input(g.random(1), "g"))
    g("Add", g.input(g.random(0, 1), "empty one"), g.input(g.random(1, 3), "one d"))
    check()


def test_integers(g, check):
    for dtype in [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64]:
        x = g.input(g.random(9, dtype=dtype), "n")
        y = g.input(g.random(9, dtype=dtype) >> 3 | 2, "n")
        for name in ["Div", "Mod", "Max", "Less"]:
            g(name, g("Sub", g("Mul", x, y), x), y)
        g("Abs", g("BitwiseXor", g("BitwiseAnd", x, y), g("BitwiseOr", g("BitwiseNot", x), y)))
    x = g.input(np.int32([-7, -2, -1, 0, 1, 3, 9]), "m")
    g("Mod", x, np.int32(-4), fmod=1)
    g("Pow", x, np.int32([3, 5, 7, 0, -2, 11, 9]))
    g("Sign", g("Neg", x))
    g("Relu", x)
    g("Clip", x, np.int32(-1), np.int32(4))
    counts = g.input(np.uint8([0, 1, 7]), "k")
    for direction in ["LEFT", "RIGHT"]:
        g("BitShift", np.uint8(0x93), counts, direction=direction)
    check()


def test_logic(g, check):
    x, y = g.input(np.array([[False], [True]]), "n"), g.input(np.array([False, True]), "n")
    for name in ["And", "Or", "Xor", "Equal"]:
        g(name, x, y)
    g("Not", x)
    check()


def test_casts(g, check):
    integers = [bool, np.int8, np.uint8, np.uint16, np.int32, np.uint64]
    floats = [np.float16, np.float32, np.float64]
    values = {dtype: g.input(g.random(6, dtype=dtype), "n") for dtype in integers}
    for source, target in itertools.product(integers, [np.int16, np.int64, np.float32]):
        g("Cast", values[source], to=data_type(target))
    for source in floats:
        x = g.input(np.array([0, 0.4, 1.5, 2.9, 100.7, 200], source), "n")
        for target in [*floats, np.uint8]:
            g("Cast", x, to=data_type(target))
        g("CastLike", g("Neg", x), values[np.int32])
    wide = g("Cast", g.input(np.float32([1, 3.14159, -1e30]), "m"), to=16)
    g("Cast", wide, to=data_type(np.float32))
    check()
