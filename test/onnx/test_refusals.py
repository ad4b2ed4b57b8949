"""A model that cannot be compiled gets a message that says what is wrong and where."""

import numpy as np
import onnx
import pytest
from onnx import helper

from graphs import Graph
from harness import call, write_model


def refusal(model, folder, *flags):
    path = write_model(model, folder)
    return call("ingot-compile", path, "-o", folder / "out.ingot", *flags, status=1).stderr


def zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.fixture
def relu():
    g = Graph()
    g("Relu", g.input(zeros(2, 3), "n"))
    return g.model()


# Each node also gets a first input, of shape [2, 3, 4].
BAD_NODES = [
    ("Einsum", [], {"equation": "ab->a"}, "the term 'ab' of its equation does not fit the shape"),
    ("Einsum", [], {"equation": "abc->ad"}, "has a letter twice, or one that no input has"),
    ("QuantizeLinear", [zeros(4)], {}, "input 1 has the extent 4 on axis 0, but the other inputs"),
    ("MatMulInteger", [zeros(4, 2)], {}, "which the operator does not take"),
    ("ConvTranspose", [zeros(2, 1, 1)], {}, "its input has 3 channels, but its weights are for 2"),
    ("RNN", [zeros(1, 2, 4), zeros(1, 2, 2)], {"activations": ["Gelu"]}, "activation 'Gelu'"),
    ("Det", [], {}, "its matrices have 3 rows and 4 columns"),
    ("Add", [zeros(5)], {}, "cannot broadcast extents 4 and 5"),
    ("Add", [np.int64(1)], {}, "element types f32 and i64; add a Cast"),
    ("Add", [], {}, "input 1 is missing"),
    ("Add", ["ghost"], {}, "the value 'ghost' is not an input"),
    ("Add", ["add0:0"], {}, "or the output of a node that can come first"),
    ("Not", [], {}, "input 'x0' has element type f32"),
    ("Cast", [], {"to": onnx.TensorProto.STRING}, "element type string is not supported"),
    ("Cast", [], {}, "attribute 'to' is missing"),
    ("Softmax", [], {"axis": 3}, "axis 3 does not exist in a tensor of rank 3"),
    ("Softmax", [], {"axis": 1.5}, "attribute 'axis' must be one integer"),
    ("Gelu", [], {"approximate": "fast"}, "is 'fast'; the supported values are none, tanh"),
    ("Reshape", [[5, -1]], {}, "cannot reshape 24 elements of shape [2, 3, 4]"),
    ("Reshape", [[-1, -1]], {}, "more than one -1"),
    ("Reshape", [[-2, 12]], {}, "has the entry -2"),
    ("Reshape", [[2**62 + 6, 4]], {}, "would not fit"),
    ("Expand", [[2**40, 2**40, 1, 1, 1]], {}, "would not fit"),
    ("Squeeze", [[1]], {}, "cannot squeeze axis 1 of extent 3"),
    ("Transpose", [], {"perm": [0, 1, 1]}, "name axis 1 twice"),
    ("Concat", [zeros(2, 5, 4)], {"axis": 0}, "extents 3 and 5 on axis 1"),
    ("Slice", [[0], [1], [0], [0]], {}, "a step of 0"),
    ("Split", [[1]], {}, "its parts add up to 1, but the axis has 2"),
    ("Pad", [[1, 1]], {}, "2 pads for 3 axes"),
    ("Gather", [[0, 2]], {}, "index 2 is out of range for an axis of extent 2"),
    ("MatMul", [zeros(5, 6)], {}, "4 columns by one of 5 rows"),
    ("Gemm", [zeros(4, 4)], {}, "has the shape [2, 3, 4], but its rank must be 2"),
    ("Conv", [zeros(1, 2, 1)], {}, "has 3 channels, but its weights are for 2"),
    ("Conv", [zeros(1, 3, 5)], {}, "window spans 5 elements, but the padded input has only 4"),
    ("MaxPool", [], {"kernel_shape": [2], "strides": [0]}, "attribute 'strides' has the value 0"),
    ("Resize", [], {}, "either scales or sizes"),
    ("Dropout", [0.5, True], {}, "export the model for inference"),
    ("Relu", [zeros(1)], {}, "input 1 ('c0') is not supported in opset 21"),
    ("Relu", [], {"slope": 0.5}, "attribute 'slope' is not supported in opset 21"),
    ("ReduceSum", [], {"axes": [1]}, "attribute 'axes' is not supported in opset 21"),
    ("Conv", [zeros(1, 3, 1)], {"ceil_mode": 1}, "attribute 'ceil_mode' is not supported"),
    ("Mod", [1.0], {"fmod": 2}, "attribute 'fmod' is 2; the supported values are 0, 1"),
    ("Gelu", [], {"approximate": 1}, "attribute 'approximate' must be one string"),
    ("Softmax", [], {"axis": helper.make_tensor("", 7, [], [1])}, "'axis' must be one integer"),
    (
        "MatMulNBits",
        [np.zeros((1, 1, 8), np.uint8), zeros(1)],
        {"K": 4, "N": 1, "block_size": 16, "weight_prepacked": 1, "domain": "com.microsoft"},
        "attribute 'weight_prepacked' is 1",
    ),
]


@pytest.mark.parametrize(("op_type", "inputs", "attributes", "message"), BAD_NODES)
def test_bad_node(op_type, inputs, attributes, message, tmp_path):
    g = Graph()
    g(op_type, g.input(zeros(2, 3, 4)), *inputs, **attributes)
    stderr = refusal(g.model(), tmp_path)
    assert f"node '{op_type.lower()}0' ({op_type}): " in stderr
    assert message in stderr


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda g, parts: None, "the output 'splittosequence0:0' is a sequence"),
        (lambda g, parts: g("Relu", parts), "input 'splittosequence0:0' must not be a sequence"),
        (lambda g, parts: g("SequenceLength", "x0"), "input 'x0' must be a sequence"),
        (lambda g, parts: g("SequenceErase", parts), "length of its sequence is known only at run"),
    ],
)
def test_misused_sequence(use, message, tmp_path):
    g = Graph()
    use(g, g("SplitToSequence", g.input(zeros(2, 3), "n")))
    assert message in refusal(g.model(), tmp_path)


def test_unsupported_output(tmp_path):
    g = Graph()
    g.multi("Relu", 2, g.input(zeros(4)))
    assert "output 1 ('relu0:1') is not supported" in refusal(g.model(), tmp_path)


def test_unsupported_operators_are_grouped(tmp_path):
    g = Graph(opset=13)
    x = g.input(zeros(2))
    for _ in range(7):
        g("Gelu", x)
    g("Relu", x, domain="org.example")
    stderr = refusal(g.model(), tmp_path)
    assert "Gelu (opset 13): nodes 'gelu0', 'gelu1', " in stderr
    assert "'gelu4' and 2 more" in stderr
    assert "org.example.Relu (the model declares no opset for its domain): node 'relu7'" in stderr


def test_old_opset(tmp_path):
    g = Graph(opset=4)
    g("Reshape", g.input(zeros(2, 3)), shape=[6])
    assert "with a newer opset:\n  Reshape (opset 4)" in refusal(g.model(), tmp_path)


def test_opset_that_is_newer_than_those_known(relu, tmp_path):
    relu.opset_import[0].version = onnx.defs.onnx_opset_version() + 1
    stderr = refusal(relu, tmp_path)
    assert f"convert the model to opset {onnx.defs.onnx_opset_version()} or earlier" in stderr
    assert f"Relu (opset {relu.opset_import[0].version}): node 'relu0'" in stderr


def test_attribute_that_is_given_twice(tmp_path):
    g = Graph()
    g("Softmax", g.input(zeros(2, 3)), axis=0)
    g.nodes[0].attribute.append(helper.make_attribute("axis", 1))
    assert "attribute 'axis' is given more than once" in refusal(g.model(), tmp_path)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [([1.0], {}, "input 1 ('c0') is not declared"), ([], {"gain": 2}, "'gain' is not declared")],
)
def test_argument_that_a_function_does_not_declare(inputs, attributes, message, tmp_path):
    g = Graph()
    g("Negate", g.input(zeros(2)), *inputs, **attributes)
    model = g.model()
    body = [helper.make_node("Neg", ["x"], ["y"])]
    model.functions.append(helper.make_function("", "Negate", ["x"], ["y"], body, []))
    assert message in refusal(model, tmp_path)


def test_input_that_is_not_a_tensor(relu, tmp_path):
    relu.graph.input[0].CopyFrom(helper.make_tensor_sequence_value_info("x0", 1, [2]))
    assert "input 'x0': it is not a tensor" in refusal(relu, tmp_path)


def test_input_of_unknown_rank(relu, tmp_path):
    relu.graph.input[0].type.tensor_type.ClearField("shape")
    assert "--shape=x0=" in refusal(relu, tmp_path)
    path = write_model(relu, tmp_path)
    call("ingot-compile", path, "--shape=x0=?x3", "--compile-to=input", "-o", tmp_path / "out.mlir")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("y=2x3", "--shape names the input 'y', but the model's inputs are: x0"),
        ("x0=6", "input 'x0': it has rank 2, but is given a shape of rank 1"),
        ("x0=2x4", "input 'x0': the model fixes axis 1 at 3, so it cannot be 4"),
    ],
)
def test_bad_shape_flag(shape, message, relu, tmp_path):
    assert message in refusal(relu, tmp_path, f"--shape={shape}")


@pytest.mark.parametrize(
    ("bind", "message"),
    [
        ("x0=@{folder}/absent.npy", "absent.npy"),
        ("y=@{folder}/value.npy", "--bind names the input 'y', but the model's inputs are: x0"),
        ("x0=@{folder}/value.npy", "it has element type f32, but is bound to a value of type i1"),
    ],
)
def test_bad_bind_flag(bind, message, relu, tmp_path):
    np.save(tmp_path / "value.npy", np.ones((2, 3), bool))
    assert message in refusal(relu, tmp_path, f"--bind={bind.format(folder=tmp_path)}")


def test_bind_flag_without_a_file():
    stderr = call("ingot-compile", "model.onnx", "--bind=x0", status=2).stderr
    assert "expected an input and a .npy file" in stderr


def test_arithmetic_on_a_narrow_type(tmp_path):
    g = Graph()
    x = g.input(zeros(2))
    g("Add", x, g("Cast", x, to=onnx.TensorProto.FLOAT8E5M2))
    assert "input 'cast0:0' has element type f8E5M2" in refusal(g.model(), tmp_path)


def test_every_truncation(relu, tmp_path):
    encoded = relu.SerializeToString()
    path = tmp_path / "cut.onnx"
    for length in range(0, len(encoded), 7):
        path.write_bytes(encoded[:length])
        assert "cut.onnx" in refusal(path, tmp_path)
