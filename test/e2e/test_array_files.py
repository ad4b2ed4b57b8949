"""Arrays as NumPy and ONNX save them."""

import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest

from graphs import Graph
from harness import assert_all_close, call, compile_model, input_flags, run_module

PAIR = """
func.func @main(%a: tensor<?x?xf32> {ingot.name = "größe"}, %b: tensor<?xi64> {ingot.name = "ids"})
    -> (tensor<?x?xf32>, tensor<?xi64>) {
  return %a, %b : tensor<?x?xf32>, tensor<?xi64>
}"""
A, B = np.arange(600_000, dtype=np.float32).reshape(3, -1), np.int64([-1, 2**40])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return compile_model(PAIR, tmp_path_factory.mktemp("données d'été"))


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "my 数组.npz"


def check(module, *values):
    flags = [f"--input={value}" for value in values]
    assert_all_close(run_module(module, [], *flags, outputs=2), [A, B], tolerance=0)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_fills_the_inputs_by_name_or_number(pair, archive, save):
    save(archive, ids=B, other=B + 1, größe=np.asfortranarray(A))
    check(pair, f"@{archive}")
    save(archive, A, B)
    check(pair, f"@{archive}")
    call("ingot-run", pair, f"--input=@{archive}", f"--expected-output=@{archive}")


def test_one_array_of_an_archive(pair, archive, tmp_path):
    np.savez(archive, first=B + 1, second=B)
    np.savez(tmp_path / "sole.npz", anything=A)
    check(pair, f"ids=@{archive}:second", f"@{tmp_path}/sole.npz")


def test_an_archive_with_64_bit_sizes(pair, archive, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    np.savez_compressed(archive, A, B)
    assert b"PK\6\6" in archive.read_bytes()
    check(pair, f"@{archive}")


def test_bad_archives(pair, archive):
    def refusal():
        return call("ingot-run", pair, f"--input=@{archive}", status=1).stderr

    np.savez(archive, x=B)
    assert "it has no array 'größe'; name one of 'x'" in refusal()
    for save in [np.savez, np.savez_compressed]:
        save(archive, A, B)
        whole = archive.read_bytes()
        for contents in [whole[:-5], whole[:5000], whole[:5000] + b"\xff" * 9 + whole[5009:]]:
            archive.write_bytes(contents)
            assert "truncated or damaged zip archive" in refusal()


def test_onnx_tensors_in_raw_and_typed_fields(tmp_path):
    types = {"i1": "?", "i8": "i1", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
    tensors = [f"tensor<2x?x{name}>" for name in types]
    arguments = ", ".join(f"%x{index}: {tensor}" for index, tensor in enumerate(tensors))
    values, results = ", ".join(f"%x{index}" for index in range(len(types))), ", ".join(tensors)
    text = f"func.func @main({arguments}) -> ({results}) {{ return {values} : {results} }}"
    module = compile_model(text, tmp_path)

    def with_typed_fields(array):
        code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        return onnx.helper.make_tensor("x", code, array.shape, array.ravel())

    paths = [tmp_path / f"{name}.pb" for name in types]
    for encode in [onnx.numpy_helper.from_array, with_typed_fields]:
        for columns in [0, 3]:
            numbers = np.arange(-3, 3).reshape(2, 3)[:, :columns]
            arrays = [numbers.astype(dtype) for dtype in types.values()]
            for path, array in zip(paths, arrays, strict=True):
                path.write_bytes(encode(array).SerializeToString())
            assert_all_close(run_module(module, paths, outputs=len(paths)), arrays, tolerance=0)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("float8_e4m3fn", [1, -2, 448], np.uint8([0x38, 0xC0, 0x7E])),
        ("float8_e5m2", [1, -2, np.inf], np.uint8([0x3C, 0xC0, 0x7C])),
        ("float4_e2m1fn", [1, -2, 6], np.uint8([2, 12, 7])),
        ("uint4", [1, 15, 8], np.uint8([1, 15, 8])),
        ("int4", [-8, 7, -1], np.int8([-8, 7, -1])),
        ("int2", [-2, 1, -1], np.int8([-2, 1, -1])),
    ],
)
def test_narrow_elements_take_a_byte_each(name, values, expected, tmp_path):
    g = Graph(opset=25)
    g("Identity", g.input(np.array(values).astype(getattr(ml_dtypes, name))))
    module = compile_model(g.model(), tmp_path)
    onnx.save_tensor(onnx.numpy_helper.from_array(g.arrays[0]), tmp_path / "x.pb")
    for value in [tmp_path / "x.pb", *g.arrays[: expected.dtype == np.uint8]]:
        assert_all_close(run_module(module, [value]), [expected])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (onnx.numpy_helper.from_array(B).SerializeToString()[:-1], "it is truncated"),
        (onnx.numpy_helper.from_array(np.array(["a"])).SerializeToString(), "data type, 8, is not"),
        (onnx.TensorProto(dims=[2], data_type=1).SerializeToString(), "0 bytes, but 2xf32 takes 8"),
        (b"", "it is not an ONNX tensor"),
    ],
    ids=["truncated", "strings", "no data", "empty"],
)
def test_bad_onnx_tensors(pair, tmp_path, contents, message):
    (tmp_path / "x.pb").write_bytes(contents)
    flags = [f"--input=@{tmp_path}/x.pb", "--input=1xi64"]
    assert message in call("ingot-run", pair, *flags, status=1).stderr


def test_outputs_take_the_format_of_their_file(pair, tmp_path):
    inputs = input_flags([A, B], tmp_path)
    tensor, raw = tmp_path / "a.pb", tmp_path / "b.bin"
    call("ingot-run", pair, *inputs, f"--output=@{tensor}", f"--output=@{raw}")
    assert_all_close([onnx.numpy_helper.to_array(onnx.load_tensor(tensor))], [A], tolerance=0)
    assert raw.read_bytes() == B.tobytes()
    done = call("ingot-run", pair, *inputs, f"--output=@{tmp_path}/a.npz", status=1)
    assert "give each output a .npy file" in done.stderr
