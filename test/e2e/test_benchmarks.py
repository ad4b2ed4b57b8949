"""The benchmark's own machinery, on a tiny model."""

import os
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from benchmarks.chart import draw_chart
from benchmarks.engines import ENGINES
from benchmarks.suite import Outcome, Result, Settings, geometric_mean, measure_model
from benchmarks.workloads import Workload
from tiny import dense_inputs, dense_layer


def load_wrong(job):
    return lambda: [np.zeros(3, np.float32)]


def load_crashing(job):
    os._exit(3)


def test_failing_peers_are_reported(tmp_path, monkeypatch):
    for name, load in (("onnxruntime", load_wrong), ("openvino", load_crashing)):
        monkeypatch.setitem(ENGINES, name, replace(ENGINES[name], load=load))
    monkeypatch.syspath_prepend(os.path.dirname(__file__))
    onnx.save(dense_layer(), tmp_path / "model.onnx")
    settings = Settings(["ingot", "onnxruntime", "openvino"], threads=[1], rounds=1)
    workload = Workload(lambda random: list(dense_inputs()))
    [result] = measure_model("a<b", tmp_path / "model.onnx", workload, settings)

    ours, wrong, crashed = result.engines.values()
    assert ours.failure is None
    assert min(ours.median_ms, ours.peak_bytes, ours.compile_time.wall_s, result.share_of_peak) > 0
    assert wrong.failure.startswith("wrong outputs")
    assert (crashed.failure, crashed.median_ms) == ("its process ended with status 3", None)
    assert geometric_mean([result], "onnxruntime", 1) is None
    labels = set(ElementTree.fromstring(draw_chart([result], "a machine")).itertext())
    assert {"a<b", "wrong outputs", "does not run"} <= labels


def test_the_mean_keeps_to_its_models_and_threads():
    def result(ours, threads=1, in_mean=True):
        return Result("m", threads, in_mean, {"ingot": Outcome(ours), "iree": Outcome(8.0)})

    results = [result(2.0), result(8.0), result(99.0, threads=2), result(99.0, in_mean=False)]
    assert geometric_mean(results, "iree", 1) == (pytest.approx(0.5), 2)
