import os

import pytest

from harness import GPUS, find_quick_compiler

# A pass that leaves invalid IR fails there, even if a later one would hide it.
os.environ.setdefault("INGOT_VERIFY_EACH_PASS", "1")


def pytest_addoption(parser):
    parser.addoption(
        "--models", action="store_true", help="also run the tests that need PyTorch or a download"
    )
    parser.addoption(
        "--packaging", action="store_true", help="also run the tests that build packages"
    )
    parser.addoption("--scale", action="store_true", help="also compile huge graphs and weights")
    parser.addoption("--aarch64", action="store_true", help="also test on an emulated Arm")
    parser.addoption(
        "--all-node-cases", metavar="TARGET", help="run every ONNX node test there, not a sample"
    )


def pytest_collection_modifyitems(config, items):
    left_out = [
        flag for flag in ("aarch64", "models", "packaging", "scale") if not config.getoption(flag)
    ]

    def is_wanted(item):
        return not any(item.get_closest_marker(flag) for flag in left_out)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(params=["host", "vmvx", *GPUS, pytest.param("aarch64", marks=pytest.mark.aarch64)])
def target(request):
    """Each target that runs on every machine."""
    return request.param


@pytest.fixture
def quick_start(monkeypatch):
    """For a test that compiles many small models."""
    for name, value in find_quick_compiler().items():
        monkeypatch.setenv(name, value)
