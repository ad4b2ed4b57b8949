"""The upstream dialects that reach linalg and scf through a conversion."""

import numpy as np

from harness import PROGRAMS, assert_all_close, call, compile_model, run_module, write_model


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def test_a_loop_of_branches_leaves_by_either_exit(check):
    x = np.float32([1, 2, 3])
    for limit, most, factor, steps in [(1, 9, 1, 0), (7, 9, 8, 3), (7, 2, -4, 2)]:
        check("upstream.loop", [x, np.float32(limit), np.int32(most)], x * factor, np.int32(steps))


def test_switch(check):
    x = np.float32([2, 3])
    for which, expected in [(-1, -x), (7, x * x), (0, x)]:
        check("upstream.switch", [x, np.int32(which)], expected)


def test_pack_and_unpack(check):
    x = normal(5, 7)
    tiles = np.pad(x, [(0, 1), (0, 2)], constant_values=-1).reshape(3, 2, 3, 3)
    check("upstream.pack", [x], tiles.transpose(2, 0, 1, 3), -x)


def test_named_linalg_ops(check):
    (a, b), v = normal(2, 3, 3), normal(3)
    check(
        "upstream.named", [a, b, v], a - b, np.maximum(a, b), a.T @ b + b, a.sum(0) + v, a @ v + v
    )


def test_linalg_ops_with_regions(check):
    a, v = normal(5, 3), normal(3)
    check("upstream.regions", [a, v], a * v, np.maximum((a * v).max(0), v))


def test_winograd_transforms(check):
    x, w, y = normal(1, 4, 4, 2), normal(3, 3, 3, 2), normal(1, 2, 2, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(1, 2))
    check("upstream.winograd", [x, w, y], np.einsum("nhwcij,oijc->nhwo", windows, w) + y)


def test_gather_and_scatter(check):
    x, at = normal(4, 3, 5), np.int32([[3, 1], [0, 4]])
    picked, changed = x[at[:, 0], :, at[:, 1]], x.copy()
    changed[at[:, 0], :, at[:, 1]] = -picked
    check("upstream.gather", [x, at], picked, picked.reshape(2, 1, 3, 1), changed)
    check("upstream.swap_rows", [x[0], np.int64([[0], [2]]), np.int64([[2], [0]])], x[0, ::-1])


def test_atan2_of_constant_zeros(check):
    check("upstream.angles", [], np.float32([0, 1, -1, 0.5]) * np.float32(np.pi), np.float64(0))


def test_globals_of_other_dialects(check):
    check("upstream.grow", [], np.float32([3, 6]))
    check("tosa.accumulate", [np.float32([10, 20])], np.float32([1, 2]), np.float32([11, 22]))


def test_tosa_with_a_dynamic_batch(check):
    x, w, b = normal(5, 4, 4, 2), normal(3, 2, 2, 2), normal(3)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2), axis=(1, 2))
    y = np.einsum("nhwcij,oijc->nhwo", windows, w) + b
    flat = y.reshape(5, 27)
    best = flat.argmax(1).astype(np.int32)
    check("tosa.layer", [x, w, b], y, flat - flat.max(1, keepdims=True), best)


def test_tosa_rescales_unsigned_bytes(check):
    check("tosa.rescale", [np.uint8([0, 127, 131, 255])], np.int8([-64, 0, 2, 64]))


def test_tosa_branches(check):
    x = np.float32([2, 3])
    check("tosa.branch", [x, np.bool_(True)], 0 * x)
    check("tosa.branch", [x, np.bool_(False)], 2 * x)


def test_bytecode_gives_the_same_values(tmp_path):
    bytecode = tmp_path / "tosa.mlirbc"
    call("ingot-opt", PROGRAMS / "tosa.mlir", "--emit-bytecode", "-o", bytecode)
    inputs = [np.float32([2, 3]), np.bool_(False)]
    got = run_module(compile_model(bytecode, tmp_path), inputs, "--function=branch")
    assert_all_close(got, [np.float32([4, 6])])


def test_an_endless_loop_is_refused(tmp_path):
    model = write_model("func.func @f() {\n cf.br ^again\n^again:\n cf.br ^again\n}", tmp_path)
    done = call("ingot-compile", model, "-o", tmp_path / "out.ingot", status=1)
    assert "this loop never ends" in done.stderr


def test_a_shape_flag_that_a_reshape_cannot_take(tmp_path):
    text = """func.func @f(%x: tensor<?xf32>, %s: tensor<2xi64>) -> tensor<2x4xf32> {
      %y = tensor.reshape %x(%s) : (tensor<?xf32>, tensor<2xi64>) -> tensor<2x4xf32>
      return %y : tensor<2x4xf32>
    }"""
    flags = ["--shape=input0=7", "-o", tmp_path / "out.ingot"]
    done = call("ingot-compile", write_model(text, tmp_path), *flags, status=1)
    assert "model.mlir:2:12: error: a reshape turns 7 elements into 8" in done.stderr


def test_a_long_concatenation_that_ends_with_nothing(target, tmp_path):
    source = """func.func @main(%x: tensor<2xf32>, %none: tensor<0xf32>) -> tensor<8xf32> {
      %y = tensor.concat dim(0) %x, %x, %x, %x, %none : (tensor<2xf32>, tensor<2xf32>,
             tensor<2xf32>, tensor<2xf32>, tensor<0xf32>) -> tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    module = compile_model(source, tmp_path, target=target)
    assert_all_close(run_module(module, [normal(2), normal(0)]), [np.tile(normal(2), 4)])
