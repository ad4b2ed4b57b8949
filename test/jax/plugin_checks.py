"""What test_plugin.py runs on each machine of four devices, beside JAX's own CPU back end."""

import threading
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib.mlir.dialects import stablehlo

from harness import assert_close

DEVICES = jax.devices()
X = np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32)
RING = [(index, (index + 1) % 4) for index in range(4)]


def make_mesh(devices, shape=(4,), kind=AxisType.Auto):
    return Mesh(np.reshape(devices, shape), ("x", "y")[: len(shape)], (kind,) * len(shape))


def shard(array, mesh, *spec):
    return jax.device_put(array, NamedSharding(mesh, P(*spec)))


def compare(program, shape=(4,), kind=AxisType.Auto, order=(0, 1, 2, 3)):
    """`program` takes a mesh. Each device must end up with the same piece as on JAX's CPU."""
    meshes = [[jax.devices(name)[index] for index in order] for name in ("ingot", "cpu")]
    got, want = (jax.tree.leaves(program(make_mesh(each, shape, kind))) for each in meshes)
    for mine, theirs in zip(got, want, strict=True):
        assert {device.platform for device in mine.devices()} == {"ingot"}
        assert_close(np.asarray(mine), np.asarray(theirs))
        for piece in mine.addressable_shards:
            assert_close(np.asarray(piece.data), np.asarray(mine)[piece.index])


def test_accepts_the_stablehlo_version_of_the_installed_jax():
    installed = [int(part) for part in stablehlo.get_current_version().split(".")]
    assert list(DEVICES[0].client.stablehlo_current_version) >= installed


def test_ops_of_recent_stablehlo_versions():
    def program(mesh):
        x = shard(X, mesh)
        normal = jax.random.normal(shard(jax.random.key(1), mesh), (8, 8))
        return normal, jax.nn.gelu(x, approximate=False), jnp.exp2(x), jnp.log2(abs(x))

    compare(program)


def test_a_one_device_program(capsys):
    assert [device.platform for device in DEVICES] == ["ingot"] * 4
    a = jnp.arange(4)
    print(a + a)
    assert capsys.readouterr().out == "[0 2 4 6]\n"


def test_device_put_to_the_third_device():
    there = jax.device_put(jnp.asarray(X) + 1, DEVICES[2])
    result = (there * there).block_until_ready()
    assert result.devices() == {DEVICES[2]}
    assert_close(np.asarray(result), (X + 1) ** 2)


def test_shard_map_with_psum():
    mesh = jax.make_mesh((4,), ("x",))
    total = jax.shard_map(partial(lax.psum, axis_name="x"), mesh=mesh, out_specs=P())
    for function in (total, jax.jit(total)):
        assert_close(np.asarray(function(shard(X, mesh, "x"))), X.reshape(4, 2, 8).sum(0))


def test_shard_map_over_some_axes():
    def program(mesh):
        specs = {"in_specs": P("x"), "out_specs": P(), "axis_names": {"x"}}
        return jax.jit(jax.shard_map(partial(lax.psum, axis_name="x"), mesh=mesh, **specs))(X)

    compare(program, (2, 2))


def collectives(a):
    return (
        lax.psum(a, "x") + lax.axis_index("y"),
        lax.pmax(a, ("x", "y")) - lax.pmin(a, "y"),
        lax.pmax((a > 0).astype(jnp.uint32) << 31, "x") + lax.axis_index("x").astype(jnp.uint32),
        lax.all_gather(a, "y", axis=1, tiled=True),
        lax.all_gather(a, "x").sum(1),
        lax.all_gather(a, ("y", "x"), tiled=True),
        lax.psum_scatter(a, "y", scatter_dimension=1, tiled=True),
        lax.all_to_all(a, "x", 0, 1, tiled=True),
        lax.ppermute(a, "y", [(0, 1)]),
    )


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1)])
def test_collectives_on_two_axes(order):
    def program(mesh):
        specs = {"in_specs": P("x", "y"), "out_specs": P("y", "x"), "check_vma": False}
        return jax.jit(jax.shard_map(collectives, mesh=mesh, **specs))(X)

    compare(program, (2, 2), order=order)


def test_loops_and_branches():
    def body(a):
        def pass_on(carry, step):
            return lax.ppermute(carry, "x", RING) + a * step, lax.psum(carry.sum(), "x")

        ring, sums = lax.scan(pass_on, jnp.zeros_like(a), jnp.arange(3.0))
        me = lax.axis_index("x")
        _, own = lax.while_loop(lambda s: s[0] < me, lambda s: (s[0] + 1, s[1] * 2), (0, a))
        chosen = lax.cond(me % 2 == 0, jnp.sin, jnp.negative, a)
        shrunk = lax.while_loop(lambda v: lax.pmax(v.max(), "x") > 0.5, lambda v: v / 2, a)
        together = lax.cond(sums[1] > 0, partial(lax.psum, axis_name="x"), jnp.cos, a)
        return ring, sums, own, chosen, shrunk, together

    specs = {"in_specs": P("x"), "out_specs": P("x"), "check_vma": False}
    compare(lambda mesh: jax.jit(jax.shard_map(body, mesh=mesh, **specs))(X))


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_data_parallel_training(kind):
    def program(mesh):
        @jax.shard_map(mesh=mesh, in_specs=(P(), P("x")), out_specs=P())
        def loss(w, batch):
            return lax.pmean(jnp.mean(jnp.tanh(batch @ w) ** 2), "x")

        @partial(jax.jit, donate_argnums=0)
        def step(w, batch):
            value, gradient = jax.value_and_grad(loss)(w, batch * 0.5)
            return w - 0.1 * gradient, value

        w, batch = shard(X.T, mesh), shard(X, mesh, "x")
        with jax.set_mesh(mesh):
            for _ in range(3):
                w, value = step(w, batch)
        return w, value

    compare(program, kind=kind)


def test_pmap():
    def program(mesh):
        share = jax.pmap(lambda a: a / lax.psum(a * a, "i"), "i", devices=list(mesh.devices))
        result = share(share(X[:4]))
        return result, result[1], result.mean()

    compare(program)


def test_arrays_outside_shard_map():
    def program(mesh):
        a, b = shard(X, mesh, "x", "y"), shard(X, mesh, ("y", "x"))
        moved = jax.jit(jnp.exp, out_shardings=NamedSharding(mesh, P(None, "x")))(b)
        whole = shard(X, mesh)
        assert (a + a).sharding.is_equivalent_to(a.sharding, 2)
        assert (moved + 1).sharding.is_equivalent_to(moved.sharding, 2)
        return a + a, a - b, b * 2, moved, whole @ whole, a.sum(0)

    compare(program, (2, 2))


def test_what_is_not_supported_is_named():
    mesh = make_mesh(DEVICES)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"plugin_checks.py.*automatic partition"):
        jax.jit(lambda a: a @ a)(shard(X, mesh, "x"))
    with pytest.raises(jax.errors.JaxRuntimeError, match="my_kernel"):
        jax.ffi.ffi_call("my_kernel", jax.ShapeDtypeStruct(X.shape, X.dtype))(X)
    with pytest.raises(jax.errors.JaxRuntimeError, match="complex"):
        jax.device_put(X * 1j)
    on_host = jax.sharding.SingleDeviceSharding(DEVICES[0], memory_kind="pinned_host")
    with pytest.raises(jax.errors.JaxRuntimeError, match="cannot be in pinned_host memory"):
        jax.jit(jnp.exp, out_shardings=on_host)(X)

    def disagree(a):
        return lax.cond(lax.axis_index("x") == 2, partial(lax.psum, axis_name="x"), jnp.cos, a)

    specs = {"in_specs": P("x"), "out_specs": P("x"), "check_vma": False}
    with pytest.raises(jax.errors.JaxRuntimeError, match="devices 0 and 2 disagree"):
        jax.jit(jax.shard_map(disagree, mesh=mesh, **specs))(X).block_until_ready()
    assert jnp.add(1, 2) == 3


@pytest.mark.parametrize("dtype", [bool, np.uint8, jnp.bfloat16, jnp.float8_e4m3fn, jnp.int4])
def test_types_and_strides(dtype):
    array = np.abs(X * 2).astype(dtype)
    for view in (array.T, array[::-2, 1:], array[:0], array[3, 4]):
        assert np.asarray(jax.device_put(view, DEVICES[1])).tobytes() == view.tobytes()
    flipped = np.asarray(jnp.flip(array))
    assert (flipped.dtype, flipped.tobytes()) == (array.dtype, np.flip(array).tobytes())


def test_host_memory():
    sharding = jax.sharding.SingleDeviceSharding(DEVICES[3], memory_kind="pinned_host")
    there = jax.device_put(jax.device_put(X, DEVICES[3]) + 1, sharding)
    assert there.sharding.memory_kind == "pinned_host"
    back = jax.device_put(there, sharding.with_memory_kind("device"))
    assert_close(np.asarray(back * 2), (X + 1) * 2)


def test_donation_harms_no_other_array():
    bump = jax.jit(lambda a: a + 1, donate_argnums=0)
    twice = jax.jit(lambda a: (a * 2,) * 2)
    constant = jax.jit(lambda: jnp.asarray(X))
    source = jnp.asarray(X)
    first, second = twice(source)
    view = np.asarray(viewed := source * 3)
    for donor in (first, constant(), jax.jit(lambda a: a.reshape(8, 8, 1))(source), viewed):
        bump(donor).block_until_ready()
        assert donor.is_deleted()
    for got, want in [(second, X * 2), (constant(), X), (source, X), (view, X * 3)]:
        assert_close(np.asarray(got), want)


def test_threads():
    results = {}

    def work(index):
        value = jax.device_put(X, DEVICES[index])
        for _ in range(5):
            value = value + index
        results[index] = np.asarray(value)

    threads = [threading.Thread(target=work, args=[index]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for index in range(4):
        assert_close(results[index], X + 5 * index)
