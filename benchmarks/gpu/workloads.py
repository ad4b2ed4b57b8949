"""What is timed on a GPU, all in f16. peers.py has the PyTorch side of each."""

from dataclasses import dataclass, field
from typing import Any

import onnx
from onnx import helper

from benchmarks.gpu.job import Noise


@dataclass(frozen=True)
class Kernel:
    """One ONNX operator. It is held to its operations if it has any, and else to its bytes."""

    operator: str
    shapes: list[list[int]]
    operations: float = 0
    attributes: dict[str, Any] = field(default_factory=dict)

    def build(self) -> onnx.ModelProto:
        def declare(name: str, shape: list[int]) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT16, shape)

        inputs = [declare(f"x{index}", shape) for index, shape in enumerate(self.shapes)]
        node = helper.make_node(self.operator, [x.name for x in inputs], ["y"], **self.attributes)
        graph = helper.make_graph([node], self.operator, inputs, [declare("y", self.shapes[0])])
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)])


# 256 MiB, which no cache holds.
ROWS = [32768, 4096]
HEADS = [4, 32, 4096, 128]
KERNELS = {
    "matmul": Kernel("MatMul", [[4096, 4096]] * 2, 2 * 4096**3),
    "attention": Kernel("Attention", [HEADS] * 3, 4 * 4 * 32 * 4096**2 * 128),
    "add": Kernel("Add", [ROWS] * 2),
    "gelu": Kernel("Gelu", [ROWS]),
    "layer_norm": Kernel("LayerNormalization", [ROWS, [4096], [4096]]),
    "rms_norm": Kernel("RMSNormalization", [ROWS, [4096]]),
    "softmax": Kernel("Softmax", [ROWS]),
}


def tokens(*shape: int) -> dict[str, Noise]:
    return {
        "input_ids": Noise(list(shape), "int64", 15000, 8000, 0, 30521),
        "attention_mask": Noise(list(shape), "int64", 1, 0),
        "token_type_ids": Noise(list(shape), "int64", 0, 0),
    }


# The zoo's models, with their inputs by name.
MODELS = {
    "minilm": tokens(1, 128),
    "resnet50": {"image": Noise([1, 3, 224, 224], "float32")},
    "bert_base": tokens(32, 128),
    "sdxl_vae_decoder": {"latent": Noise([1, 4, 128, 128], "float32")},
}
# Of an f16 model against ONNX Runtime in f32, as `assert_close` takes it.
MODEL_TOLERANCE = 0.03
