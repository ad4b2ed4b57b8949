"""Modules and parameter files that are damaged or modified, saving, and pickling."""

import copy
import os
import pickle
import signal

import numpy as np
import pytest

import ingot
from graphs import Graph
from harness import assert_close
from processes import run_python

WEIGHTS = np.random.default_rng(0).standard_normal((600, 1000), np.float32)
ROWS = np.arange(600)
COUNTER = b"""
util.global private mutable @count = dense<0> : tensor<i32>
func.func @main(%step: tensor<i32>) -> tensor<i32> {
  %old = util.global.load @count : tensor<i32>
  %new = arith.addi %old, %step : tensor<i32>
  util.global.store %new, @count : tensor<i32>
  return %new : tensor<i32>
}
"""


@pytest.fixture(params=["module", "parameters"])
def weights_path(request, tmp_path, monkeypatch):
    """Writes an embedding lookup to 'module', and returns the file that holds its table."""
    monkeypatch.chdir(tmp_path)
    graph = Graph()
    graph("Gather", WEIGHTS, graph.input(ROWS))
    options = ["--export-parameters=parameters.safetensors"] * (request.param == "parameters")
    ingot.compile(graph.model(), options=options).save("module")
    return next(tmp_path.glob(f"{request.param}*"))


def load_lookup(**options):
    parameters = [name for name in os.listdir() if name.endswith(".safetensors")]
    return ingot.load("module", parameters=parameters, **options)


@pytest.mark.parametrize("map_files", [False, True])
def test_damaged_weights_are_rejected(weights_path, map_files):
    assert_close(load_lookup(map_files=map_files)(ROWS), WEIGHTS)
    contents = bytearray(weights_path.read_bytes())
    contents[len(contents) // 2] ^= 1
    weights_path.write_bytes(contents)
    with pytest.raises(ingot.Error, match=f"{weights_path.name}.*checksum"):
        load_lookup(map_files=map_files)


@pytest.mark.parametrize("size_fraction", [0, 0.5, 1])
def test_overwriting_a_loaded_file_changes_nothing(weights_path, size_fraction):
    module = load_lookup()
    original = bytes(module)
    weights_path.write_bytes(bytes(int(weights_path.stat().st_size * size_fraction)))
    np.testing.assert_array_equal(module(ROWS), WEIGHTS)
    np.testing.assert_array_equal(module.clone()(ROWS), WEIGHTS)
    assert bytes(module) == original


@pytest.mark.parametrize("map_files", [False, True])
def test_files_are_mapped_only_on_request_and_never_left_open(weights_path, map_files):
    descriptors = os.listdir("/proc/self/fd")
    module = load_lookup(map_files=map_files)
    assert os.listdir("/proc/self/fd") == descriptors
    with open("/proc/self/maps") as maps:
        assert (str(weights_path) in maps.read()) == map_files
    assert_close(module(ROWS), WEIGHTS)


@pytest.mark.parametrize("destination", ["module", "new"])
def test_a_killed_save_leaves_the_directory_unchanged(weights_path, destination):
    before = {path: path.read_bytes() for path in weights_path.parent.iterdir()}
    script = f"""
        import ingot, resource, signal
        module = ingot.compile({COUNTER!r}, target="vmvx")
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        module.save({destination!r})
    """
    run_python(script, status=-signal.SIGXFSZ)
    assert {path: path.read_bytes() for path in weights_path.parent.iterdir()} == before


def test_file_errors_have_their_standard_types(tmp_path):
    module = ingot.compile(COUNTER)
    with pytest.raises(FileNotFoundError) as raised:
        module.save(tmp_path / "absent/module")
    assert raised.value.filename == str(tmp_path / "absent/module")
    for function in (module.save, ingot.load):
        with pytest.raises(IsADirectoryError):
            function(tmp_path)


def test_modules_and_functions_pickle(weights_path):
    module = load_lookup(device=ingot.open_device("local-sync"))
    module(ROWS)
    pickled = pickle.dumps((module, module.main))
    os.remove("module")
    os.chdir("/")
    for function in pickle.loads(pickled):
        assert_close(function(ROWS), WEIGHTS)


def test_pickling_never_drops_state():
    module = ingot.compile(COUNTER)
    assert [module(2), module(2)] == [2, 4]
    with pytest.raises(pickle.PicklingError, match=r"modified its state.*module\.clone\(\)"):
        pickle.dumps(module)
    assert pickle.loads(pickle.dumps(module.clone()))(1) == 1
    module.reset()
    duplicate = copy.deepcopy(module)
    assert [duplicate(3), duplicate.main(3), module(1)] == [3, 6, 1]
