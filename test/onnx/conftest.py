import pytest

from graphs import Graph
from harness import GPUS


@pytest.fixture(
    params=[
        *(
            f"{target}-{mode}"
            for target in ["host", "vmvx", *GPUS]
            for mode in ["static", "dynamic"]
        ),
        "vmvx-constant",
    ]
)
def variant(request):
    return request.param.split("-")


@pytest.fixture
def g(variant):
    """A graph for the test to fill."""
    return Graph(mode=variant[1])


@pytest.fixture
def check(g, variant, tmp_path):
    """Compares the test's graph with ONNX Runtime."""
    return lambda: g.check(tmp_path, variant[0])
