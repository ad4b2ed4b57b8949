"""What is particular to `jax.export`: symbolic shapes, signatures, fusion and refusals."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random

import ingot
from harness import call
from programs import control, neural
from programs.inputs import normal
from routes import assert_same, export, run_exported, run_on


def symbolic(*shapes):
    scope = jax.export.SymbolicScope()
    return [
        jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape, scope=scope), np.float32)
        for shape in shapes
    ]


def pool(x):
    return lax.reduce_window(x, -np.inf, lax.max, (3, 2), (2, 1), "SAME")


def convolve(x, kernel):
    return lax.conv(x, kernel, (2,), "SAME")


def take_ends(x):
    return x[:, jnp.array([0, -1])], x.at[jnp.array([0, 0, 2])].add(1), x[1:, ::2], x[-1]


SYMBOLIC = {
    "layer": (lambda x, w: jax.nn.softmax(x @ w), "a, b", "b, 5"),
    "attention": (lambda x: jax.nn.dot_product_attention(x, x, x, is_causal=True), "a, b, 2, 8"),
    "reshapes": (lambda x: (x.reshape(-1, 2).T, jnp.concatenate([x, x[::-1]])), "a, 2*b"),
    "sizes": (lambda x: (x.mean(1), jnp.arange(x.shape[0]) * x.size, jnp.pad(x, 1)), "a, b"),
    "indices": (take_ends, "a, b"),
    "orders": (lambda x: (x.cumsum(1), x.argmax(1), x.sort(0), lax.top_k(x, x.shape[1])), "a, b"),
    "windows": (lambda x, y, w: (pool(x), convolve(y, w)), "a, b", "a, 2, b", "4, 2, 3"),
    "scan": (control.recurrent, "8, 8", "a, b, 8"),
    "gradient": (jax.grad(lambda x, y: neural.layer_norm(x, y)[1:].var()), "a + 2, b", "b"),
    "random": (lambda x: x + random.uniform(random.key(1), x.shape), "a, b"),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_symbolic_shapes(name):
    function, *shapes = SYMBOLIC[name]
    module = ingot.compile(export(function, *symbolic(*shapes)))
    for sizes in ({"a": 1, "b": 1}, {"a": 5, "b": 19}):
        arguments = [normal(*eval(f"[{shape}]", dict(sizes))) for shape in shapes]
        assert_same(module.main.run(*arguments), run_on("cpu", function, *arguments))


def test_names_of_inputs_and_dimensions():
    def function(x, weights):
        return x @ weights["dense"]

    x, dense = symbolic("batch, width", "width, 3")
    exported = export(function, x, {"dense": dense})
    main = ingot.compile(exported).main
    assert [(spec.name, spec.shape) for spec in main.inputs] == [
        ("x", ("batch", "width")),
        ("weights['dense']", ("width", 3)),
    ]
    assert main.outputs[0].shape == ("batch", 3)
    fixed = ingot.compile(exported, shapes={"x": (None, 7)}).main
    assert [spec.shape for spec in fixed.inputs] == [("batch", 7), (7, 3)]


def test_assumptions_about_shapes_are_checked():
    module = ingot.compile(export(lambda x: x.reshape(2, -1), *symbolic("2*a")))
    with pytest.raises(
        ingot.Error, match=r"(?s)a symbolic shape: .*Division had remainder 1 when computing .* 'a'"
    ):
        module(normal(7))


def test_export_for_the_cpu():
    """Its Threefry is a loop."""
    arguments = (lambda key: random.bits(key, (9,)), np.uint32([1, 2]))
    exported = jax.export.export(jax.jit(arguments[0]), platforms=["cpu"])(arguments[1])
    assert_same(ingot.compile(exported).main.run(arguments[1]), run_on("cpu", *arguments))


def test_text_that_still_has_chlo(tmp_path):
    def function(x):
        return lax.erf_inv(x), jnp.asinh(x), lax.top_k(x, 2)

    x = np.float32([-1, -0.9999999, -0.3, 0, 1e-9, 0.6, 0.999, 1, 2])
    path = tmp_path / "pretty.mlir"
    path.write_text("""
    func.func @main(%x: tensor<9xf32>)
        -> (tensor<9xf32>, tensor<9xf32>, tensor<2xf32>, tensor<2xi32>) {
      %a = chlo.erf_inv %x : tensor<9xf32> -> tensor<9xf32>
      %b = chlo.asinh %x : tensor<9xf32> -> tensor<9xf32>
      %c, %d = chlo.top_k(%x, k = 2) : tensor<9xf32> -> (tensor<2xf32>, tensor<2xi32>)
      return %a, %b, %c, %d : tensor<9xf32>, tensor<9xf32>, tensor<2xf32>, tensor<2xi32>
    }""")
    refusal = call("ingot-compile", path, "-o", tmp_path / "module", status=1)
    assert "ingot.generic_form" in refusal.stderr
    module = ingot.compile(ingot.generic_form(path.read_bytes()))
    assert_same(module.main.run(x), run_on("cpu", function, x))


def test_collectives_over_mesh_axes():
    """The groups of ("y", "x") are in column-major order."""
    mesh = jax.sharding.AbstractMesh((2, 2), ("x", "y"))
    spec = jax.P(("x", "y"))
    gather = jax.shard_map(
        lambda a: lax.all_gather(a, ("y", "x"), tiled=True) + lax.psum(a, "x"),
        mesh=mesh,
        in_specs=spec,
        out_specs=spec,
    )
    argument = jax.ShapeDtypeStruct((4,), np.int32, sharding=jax.NamedSharding(mesh, spec))
    module = ingot.compile(export(gather, argument), target=["host"] * 4)
    results = module.main.run(*np.int32([[1], [10], [100], [1000]]))
    assert_same(results, [np.int32([1, 100, 10, 1000]) + total for total in [101, 1010] * 2])


def test_top_k_of_the_smallest():
    text = """func.func @main(%x: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>) {
      %y:2 = "stablehlo.custom_call"(%x) <{call_target_name = "mhlo.topk"}>
          {mhlo.attributes = {k = 2, largest = false}}
          : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
      return %y#0, %y#1 : tensor<2xf32>, tensor<2xi32>
    }"""
    results = ingot.compile(text.encode()).main.run(np.float32([3, 1, 4, 2]))
    assert_same(results, [np.float32([1, 2]), np.int32([1, 3])])


@pytest.mark.skipif(not hasattr(lax, "fma"), reason="this JAX has no lax.fma")
def test_fma_rounds_once():
    x = np.float32([1 + 2**-12])
    assert run_exported(lax.fma, x, x, -x * x) == [np.float32([2**-24])]


@pytest.mark.parametrize(
    ("algorithm", "mantissa_bits"),
    [("BF16_BF16_F32", 7), ("TF32_TF32_F32", 10), ("BF16_BF16_F32_X6", 23)],
)
def test_dot_algorithm_rounds_the_operands(algorithm, mantissa_bits):
    x, identity = normal(8, 8), np.eye(8, dtype=np.float32)
    [actual] = run_exported(lambda a, b: lax.dot(a, b, precision=algorithm), x, identity)
    np.testing.assert_array_equal(actual, lax.reduce_precision(x, 8, mantissa_bits))


def test_result_accuracy_is_met_or_rejected():
    def tangent(x):
        return lax.tan(x, accuracy=lax.Tolerance(ulps=1))

    x = normal(4096)
    [actual] = run_exported(tangent, x)
    np.testing.assert_array_max_ulp(actual, np.tan(x.astype("f8")).astype("f4"), maxulp=1)
    with jax.enable_x64(), pytest.raises(ingot.CompileError, match="allows an error of 1"):
        run_exported(tangent, x.astype("f8"))


def test_portable_artifact_is_recognised():
    with pytest.raises(ingot.CompileError, match="only the generic form"):
        ingot.compile(export(jnp.sin, normal(3)).mlir_module_serialized)


@pytest.mark.parametrize("name", ["softmax", "layer_norm", "attention", "causal_attention"])
def test_is_one_kernel(name):
    text = ingot.lower(export(*neural.PROGRAMS[name]), to="flow")
    assert len(re.findall(r"flow\.dispatch ", text)) == 1


def attend_as_flax_does(x, values):
    positions = jnp.arange(len(x))
    mask = (positions[:, None] >= positions).astype(np.float32)
    return jax.nn.softmax(jnp.where(mask, x @ x.T, np.finfo(np.float32).min)) @ values


def attend(x, values):
    x, values = x[:, None], values[:, None]
    return jax.nn.dot_product_attention(x, x, values, is_causal=True)


@pytest.mark.parametrize("function", [attend, attend_as_flax_does])
def test_keys_behind_a_causal_mask_are_not_read(function):
    x, values = normal(512, 16), normal(512, 16)
    want = run_on("cpu", function, x, values)[0]
    values[-1] = np.nan
    got = ingot.compile(export(function, x, values))(x, values)
    assert_same([got[:128]], [want[:128]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (jnp.fft.fft, "complex numbers are not supported"),
        (lambda x: jax.ffi.ffi_call("my_kernel", x)(x), "the custom call 'my_kernel' is not"),
        (lambda x: lax.rng_uniform(x[0], x[1], (2,)), "'stablehlo.rng'.* use jax.random"),
    ],
)
def test_refusals_name_the_cause_and_the_line(function, message):
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("my_kernel")]
    traced = jax.jit(lambda x: function(x))
    exported = jax.export.export(traced, platforms=["ingot"], disabled_checks=unchecked)(normal(4))
    with pytest.raises(ingot.CompileError, match=message) as raised:
        ingot.compile(exported)
    assert raised.value.diagnostics[0].file == __file__


def test_several_platforms_are_refused():
    exported = jax.export.export(jax.jit(jnp.sin), platforms=["cpu", "cuda"])(normal(3))
    with pytest.raises(ingot.InvalidArgumentError, match="exported for 2 platforms"):
        ingot.compile(exported)
