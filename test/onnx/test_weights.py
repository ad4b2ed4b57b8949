"""Every way in which a model stores its tensors."""

import numpy as np
import onnx
import pytest
from onnx import helper

from graphs import Graph, data_type
from harness import call, check_model, write_model

TYPES = [bool, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
TYPES += [np.float16, np.float32, np.float64]


def weights_graph():
    """Returns a weight of each type, both small enough to evaluate and too large for that."""
    g = Graph()
    arrays = [g.random(size, dtype=dtype) for dtype in TYPES for size in (3, 200)]
    for array in arrays:
        g("Identity", array)
    return g, arrays


def make_external(tensor, **entries):
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def external_model(folder, **entries):
    g = Graph()
    g("Identity", np.float32([1, 2]))
    make_external(g.initializers[0], **entries)
    folder.mkdir(parents=True, exist_ok=True)
    return write_model(g.model(), folder)


def refusal(model):
    return call("ingot-compile", model, "-o", model.with_name("out.ingot"), status=1).stderr


def test_raw_data():
    g, arrays = weights_graph()
    check_model(g.model(), [], arrays, tolerance=0)


def test_typed_fields():
    g, arrays = weights_graph()
    for tensor, array in zip(g.initializers, arrays, strict=True):
        tensor.CopyFrom(helper.make_tensor(tensor.name, data_type(array.dtype), array.shape, array))
    check_model(g.model(), [], arrays, tolerance=0)


def test_fields_that_are_not_packed(tmp_path):
    def message(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    floats = b"".join(b"\x25" + value.tobytes() for value in np.float32([1.5, -2]))
    integers = b"\x38\x07\x38\xac\x02"
    graph = helper.make_graph([], "graph", [], [onnx.ValueInfoProto(name=name) for name in "fi"])
    encoded = graph.SerializeToString()
    for name, dtype, data in [("f", np.float32, floats), ("i", np.int64, integers)]:
        header = onnx.TensorProto(name=name, dims=[2], data_type=data_type(dtype))
        encoded += message(5, header.SerializeToString() + data)
    model = onnx.ModelProto(ir_version=10, opset_import=[helper.make_opsetid("ai.onnx", 21)])
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString() + message(7, encoded))
    check_model(path, [], [np.float32([1.5, -2]), np.int64([7, 300])])


def test_external_data_at_odd_offsets(tmp_path):
    g, arrays = weights_graph()
    g("Reshape", np.float32([1, 2]), [2, 1])
    data = b""
    for tensor in g.initializers:
        data += b"\xff" * (1 + len(data) % 2)
        raw = tensor.raw_data
        make_external(tensor, location="data/weights.bin", offset=len(data), length=len(raw))
        data += raw
    (tmp_path / "data").mkdir()
    (tmp_path / "data/weights.bin").write_bytes(data)
    expected = [*arrays, np.float32([[1], [2]])]
    check_model(write_model(g.model(), tmp_path), [], expected, tolerance=0)


def test_hugging_face_cache_links(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/abc/onnx"
    external_model(blobs, location="model.onnx_data").rename(blobs / "1")
    (blobs / "2").write_bytes(np.float32([3, 4]).tobytes())
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2")
    check_model(snapshot / "model.onnx", [], [np.float32([3, 4])])


@pytest.fixture
def shared_blob_snapshot(tmp_path):
    """A snapshot whose data file links through the repository's blobs to the shared store."""
    repository = tmp_path / "hub/models--demo--tiny"
    snapshot = repository / "snapshots/abc/onnx"
    for directory in (snapshot, repository / "blobs", tmp_path / "hub/blobs/e0"):
        directory.mkdir(parents=True)
    (tmp_path / "hub/blobs/e0/e025").write_bytes(np.float32([3, 4]).tobytes())
    (repository / "blobs/9c70").symlink_to("../../blobs/e0/e025")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/9c70")
    return snapshot


def test_hugging_face_shared_blob_store(shared_blob_snapshot, target, tmp_path):
    model = external_model(shared_blob_snapshot, location="model.onnx_data")
    model.rename(tmp_path / "hub/blobs/e0/e099")
    model.symlink_to(tmp_path / "hub/blobs/e0/e099")
    check_model(model, [], [np.float32([3, 4])], target=target)


@pytest.mark.parametrize("location", ["../../../../blobs/e0/e025", "absolute", "token", "other"])
def test_a_snapshot_reaches_only_its_own_cache_and_only_by_links(
    location, shared_blob_snapshot, tmp_path
):
    (tmp_path / "blobs/e0").mkdir(parents=True)
    for name, path in {"token": "hub/token", "other": "blobs/e0/e025"}.items():
        (tmp_path / path).write_bytes(bytes(8))
        (shared_blob_snapshot / name).symlink_to(tmp_path / path)
    if location == "absolute":
        location = tmp_path / "hub/blobs/e0/e025"
    model = external_model(shared_blob_snapshot, location=location)
    assert "is outside the model's folder" in refusal(model)


@pytest.mark.parametrize("location", ["../outside.bin", "a/../../outside.bin", "absolute", "link"])
def test_external_data_stays_in_the_folder(location, tmp_path):
    outside = tmp_path / "outside.bin"
    outside.write_bytes(bytes(8))
    folder = tmp_path / "model"
    model = external_model(folder, location=outside if location == "absolute" else location)
    (folder / "link").symlink_to(outside)
    assert "is outside the model's folder" in refusal(model)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "absent.bin"}, "keep that file beside the model"),
        ({"location": "."}, "folder"),
        ({"location": "w.bin", "offset": 4}, "8 bytes at offset 4 of 'w.bin', which has only 8"),
        ({"location": "w.bin", "offset": 2**64 - 1}, "which has only 8"),
        ({"location": "w.bin", "offset": "-1"}, "offset '-1', which is not a number of bytes"),
        ({"location": "w.bin", "length": 4}, "holds 4 bytes, but shape [2] of f32 takes 8"),
    ],
)
def test_bad_external_data(entries, message, tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(8))
    stderr = refusal(external_model(tmp_path, **entries))
    assert "tensor 'c0'" in stderr
    assert message in stderr


def test_external_data_that_is_a_git_lfs_pointer(tmp_path):
    (tmp_path / "w.bin").write_text("version https://git-lfs.github.com/spec/v1\nsize 8\n")
    assert "run 'git lfs pull'" in refusal(external_model(tmp_path, location="w.bin"))


@pytest.mark.parametrize("flags", [["-o", "{}"], ["-o", "{}.ingot", "--export-parameters={}"]])
def test_external_data_is_never_overwritten(flags, tmp_path):
    data = tmp_path / "w.safetensors"
    data.write_bytes(bytes(8))
    model = external_model(tmp_path, location=data.name)
    done = call("ingot-compile", model, *(flag.format(data) for flag in flags), status=1)
    assert "the model is read from that file" in done.stderr
    assert data.read_bytes() == bytes(8)


def test_odd_names_survive_printing(tmp_path):
    g = Graph()
    x, weight = g.random(200), g.random(200)
    g("Add", g.input(x, "n"), weight)
    g.initializers[0].name = g.nodes[0].input[1] = g.nodes[0].name = 'größe "{0}" %@\n#-}'
    printed = tmp_path / "printed.mlir"
    call("ingot-compile", write_model(g.model(), tmp_path), "--compile-to=input", "-o", printed)
    check_model(printed, [x], [x + weight], "--compile-from=input")
