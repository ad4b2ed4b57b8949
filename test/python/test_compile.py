"""Compiling, saving and loading."""

import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

import ingot
from harness import ROOT, assert_close, call, compile_model
from reference import run_reference
from tiny import dense_inputs, dense_layer

DIGITS = ROOT / "examples/digits/digits.onnx"


def check_dense(module):
    inputs = dense_inputs(3)
    assert_close(module(*inputs), run_reference(dense_layer(), inputs)[0])


@pytest.mark.parametrize("target", ["host", "vmvx"])
@pytest.mark.parametrize("form", [str, Path, Path.read_bytes, onnx.load])
def test_every_form_of_a_model(form, target, tmp_path):
    onnx.save(dense_layer(), tmp_path / "model.onnx")
    check_dense(ingot.compile(form(tmp_path / "model.onnx"), target=target))


def test_external_data_of_a_model_in_memory(tmp_path):
    onnx.save(dense_layer(), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    model = (tmp_path / "m.onnx").read_bytes()
    check_dense(ingot.compile(model, data_folder=tmp_path))
    with pytest.raises(ingot.CompileError):
        ingot.compile(model)


def test_saving_and_loading(tmp_path):
    path = tmp_path / "module.ingot"
    ingot.compile(dense_layer()).save(path)
    assert path.read_bytes() == compile_model(dense_layer(), tmp_path).read_bytes()
    loaded = ingot.load(path, device="local-sync", threads=1, verify=True)
    check_dense(ingot.load(bytes(loaded)))

    ingot.compile(DIGITS).save(path)
    check_dense(loaded)
    loaded.save(path)
    check_dense(ingot.load(path))


def test_a_module_for_an_absent_device_can_be_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT_HIP_LIBRARY", str(tmp_path / "absent.so"))
    ingot.compile(dense_layer(), target="gfx942").save(tmp_path / "gpu.ingot")
    with pytest.raises(ingot.DeviceError, match="gfx942"):
        ingot.load(tmp_path / "gpu.ingot")


def test_signatures_and_shapes():
    f32 = np.dtype(np.float32)
    main = ingot.compile(dense_layer()).main
    assert main.inputs == tuple(ingot.TensorSpec(name, f32, ("rows", 4)) for name in ("x0", "x1"))
    fixed = ingot.compile(dense_layer(), shapes={"x0": (2, None), "x1": (2, 4)}).main
    assert [spec.shape for spec in (*fixed.inputs, *fixed.outputs)] == [(2, 4)] * 3


def test_stopping_at_a_phase():
    assert "flow.dispatch" in ingot.lower(dense_layer(), to="flow")
    with pytest.raises(ValueError, match=r"use ingot\.lower"):
        ingot.compile(dense_layer(), options=["--compile-to=flow"])


def test_descriptions():
    assert call("ingot-compile", "--version").stdout.split()[1] == ingot.__version__
    listed = call("ingot-compile", "--list-targets").stdout.splitlines()
    assert [target.name for target in ingot.targets()] == [line.split()[0] for line in listed]
    assert "local-task" in [device.uri for device in ingot.devices()]


def test_errors_carry_diagnostics_and_print_nothing(capfd):
    with pytest.raises(ingot.CompileError, match="nonsense") as caught:
        ingot.compile(b"\n  nonsense")
    first = caught.value.diagnostics[0]
    assert (first.severity, first.line, first.column) == ("error", 2, 3)
    assert capfd.readouterr() == ("", "")


def test_remarks_are_logged(caplog):
    with caplog.at_level(logging.INFO, "ingot"):
        ingot.compile(dense_layer(), options=["--time-passes"])
    assert "Total" in caplog.text


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: ingot.compile("absent.onnx", target="vmxv"), ValueError, "did you mean 'vmvx'"),
        (lambda: ingot.compile("absent.onnx"), ingot.CompileError, r"absent\.onnx"),
        (lambda: ingot.compile(b""), ingot.CompileError, "is empty"),
        (lambda: ingot.compile(f"{DIGITS}\0"), ValueError, "null byte"),
        (lambda: ingot.compile(3), TypeError, "not int"),
        (lambda: ingot.compile(DIGITS, "vmvx"), TypeError, "only for a model of PyTorch"),
        (lambda: ingot.compile(DIGITS, device={"gpu": "hip://0"}), ValueError, "no device 'gpu'"),
        (lambda: ingot.compile(DIGITS, threads=0), ValueError, "positive"),
        (lambda: ingot.load("absent.ingot"), FileNotFoundError, r"absent\.ingot"),
        (lambda: ingot.load(DIGITS), ingot.InvalidModuleError, "ONNX"),
        (lambda: ingot.load(b""), ingot.InvalidModuleError, "empty"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action()


def test_a_signal_ends_a_compile(tmp_path):
    os.mkfifo(tmp_path / "model.onnx")

    def feed():
        # Opening waits for the compiler, so the signal comes while that runs without the GIL.
        with open(tmp_path / "model.onnx", "wb") as pipe:
            signal.raise_signal(signal.SIGINT)
            pipe.write(DIGITS.read_bytes())

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        ingot.compile(tmp_path / "model.onnx", options=[f"--dump-dir={tmp_path / 'dump'}"])
    signal.signal(signal.SIGINT, previous)
    assert list(tmp_path.glob("dump/*vm*")) == []


def test_loading_leaves_the_compiler_unloaded(tmp_path):
    script = "import ingot, sys; ingot.load(sys.argv[1]); print(open('/proc/self/maps').read())"
    command = [sys.executable, "-c", script, compile_model(dense_layer(), tmp_path)]
    maps = subprocess.check_output(command, cwd=Path(ingot.__file__).parents[1], text=True)
    assert "libingot-runtime" in maps
    assert "libingot-compiler" not in maps


def test_parameters_come_from_files(tmp_path):
    weights = tmp_path / "weights.safetensors"
    options = [f"--export-parameters={weights}"]
    module = ingot.compile(dense_layer(), options=options, parameters=weights)
    check_dense(module)
    for parameters in [str(weights), [weights], {"": [weights], "unused": weights}]:
        check_dense(ingot.load(bytes(module), parameters=parameters))
    with pytest.raises(ingot.Error, match="parameter"):
        ingot.load(bytes(module), parameters={"other": weights})
