"""--trace, INGOT_TRACE and --timeout."""

import json
import signal
import subprocess

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

from harness import TOOLS, call, compile_model
from test_sharded_llama import build as build_llama
from traces import read_trace

INPUT = "--input=4x16xf32=1"


def layers(*names):
    """A product for each name, all of one shape, so that they share a kernel."""
    signature = f"(float[4, 16] v0) => (float[4, 16] v{len(names)})"
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {signature} {{}}')
    for index, name in enumerate(names):
        weight = np.random.default_rng(index).standard_normal((16, 16), np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{index}"))
        model.graph.node.append(
            helper.make_node("MatMul", [f"v{index}", f"w{index}"], [f"v{index + 1}"], name)
        )
    return model


def traced(tool, module, *flags, status=0):
    path = module.with_name("run.json")
    done = call(tool, module, f"--trace={path}", *flags, status=status)
    return read_trace(path), done


def nodes_of(kernels):
    return [span.name.removesuffix(f" ({span.arguments['kernel']})") for span in kernels]


@pytest.mark.parametrize("target", ["host", "gfx942", "sm_80"])
def test_a_shared_kernel_is_named_for_the_node_of_each_dispatch(target, tmp_path):
    module = compile_model(layers("/a", "/b", "/c"), tmp_path, target=target)
    trace, _ = traced("ingot-run", module, INPUT)

    [whole] = trace.of("call")
    kernels = [span for span in trace.of("kernel") if span.begin > whole.begin]
    assert nodes_of(kernels) == ["/a", "/b", "/c"]
    assert len({span.arguments["kernel"] for span in kernels}) == 1
    assert all(span.begin < span.end < whole.end for span in kernels)
    assert whole.name == f"main ('{module}')"

    [device] = {span.row for span in kernels}
    assert device == {"host": "local-task", "gfx942": "hip://0", "sm_80": "cuda://0"}[target]
    [planned] = json.loads(call("ingot-inspect", module, "--json").stdout)["functions"][0][
        "peak_memory"
    ]
    parts = ("weights", "inputs", "outputs", "transients")
    assert max(trace.memory[device]) == sum(planned[part] for part in parts)
    assert trace.memory[device][-1] == 0


@pytest.mark.parametrize("target", ["vmvx", "gfx942"])
def test_work_on_eight_devices_is_on_one_clock(target, tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", ",".join(["gfx942"] * 8))
    names = [f"d{index}" for index in range(8)]
    flags = [f"--target={name}={target}" for name in names[1:]]
    flags += [f"--place={name}={name}" for name in names[1:]]
    module = compile_model(layers(*names), tmp_path, *flags, target=target)
    trace, _ = traced("ingot-run", module, INPUT)

    kernels = [span for span in trace.of("kernel") if span.begin > trace.of("call")[0].begin]
    assert nodes_of(kernels) == names
    rows = [span.row for span in kernels]
    assert rows[1:] == [
        f"d{index} ({'local-task' if target == 'vmvx' else f'hip://{index}'})"
        for index in range(1, 8)
    ]
    transfers = [span for span in trace.of("transfer") if span.name.startswith("transfer")]
    assert len(transfers) == 7
    for index, transfer in enumerate(transfers):
        assert transfer.name == f"transfer from {rows[index]} to {rows[index + 1]}"
        assert transfer.arguments == {"bytes": 4 * 16 * 4}
        assert kernels[index].end <= transfer.begin <= transfer.end <= kernels[index + 1].begin
    assert set(rows) <= set(trace.memory)
    if target == "gfx942":
        assert trace.of("wait")


def test_the_sharded_llama_keeps_eight_gpus_busy(tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT_STANDIN_GPUS", ",".join(["gfx942"] * 8))
    build_llama(tmp_path, 8, "gfx942")
    weights = [f"--parameters={path}" for path in tmp_path.glob("*.safetensors")]
    flags = ["--function=prefill", "--input=3xi64=1,2,3", *weights]
    trace, _ = traced("ingot-run", tmp_path / "llama.ingot", *flags)

    devices = [f"d{index} (hip://{index})" for index in range(8)]
    assert trace.devices == devices
    for category in ("kernel", "transfer", "submission"):
        assert all(trace.of(category, device) for device in devices)


def test_names_from_a_model_stay_text(tmp_path):
    name = '"},{"ph":"B"}\\\n\x1b[2J</script>é'
    source = tmp_path / "model.onnx"
    source.write_bytes(layers(name, "@@", "x" * 5000).SerializeToString().replace(b"@@", b"\xff!"))
    trace, _ = traced("ingot-run", compile_model(source, tmp_path), INPUT)
    assert nodes_of(trace.of("kernel")) == [name, "\ufffd!", "x" * 1024]


def test_a_failed_run_is_traced(tmp_path, monkeypatch):
    module = compile_model(layers("/a"), tmp_path, target="gfx942")
    monkeypatch.setenv("INGOT_STANDIN_FAULT", "kernel")
    trace, done = traced("ingot-run", module, INPUT, status=1)
    assert done.stderr == f"error: {trace.errors[0]}\n"
    assert trace.of("submission")[-1].name.endswith("(failed)")


def test_a_path_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    module = compile_model(layers("/a"), tmp_path)
    done = call("ingot-run", module, INPUT, f"--trace={tmp_path}/absent/run.json", status=1)
    assert done.stderr.startswith("error: --trace: cannot write")
    assert done.stdout == ""


def test_the_environment_traces_any_program(tmp_path, monkeypatch):
    module = compile_model(layers("/a"), tmp_path)
    monkeypatch.setenv("INGOT_TRACE", f"{tmp_path}/run-%p.json")
    call("ingot-run", module, INPUT, f"--trace={tmp_path}/flag-%p.json")
    [path] = tmp_path.glob("run-[0-9]*.json")
    assert path.with_name(path.name.replace("run", "flag")).exists()
    assert nodes_of(read_trace(path).of("kernel")) == ["/a"]


def test_a_gpu_times_kernels_only_while_that_is_cheap(tmp_path, monkeypatch):
    module = compile_model(layers(*map(str, range(100))), tmp_path, target="gfx942")
    monkeypatch.setenv("INGOT_STANDIN_DRY_RUN", "1")
    trace, _ = traced("ingot-bench", module, INPUT, "--iterations=98")
    calls = [span for span in trace.of("submission") if span.name == "100 commands"]
    assert len(calls) == 100
    # The allowance grows with time, so a busy machine times more.
    earned = sum(span.end - span.begin for span in calls) / 64 / 15_000
    assert 3000 <= len(trace.of("kernel")) <= 4200 + earned


ENDLESS = """
func.func @main(%x: tensor<1xi64>) -> tensor<1xi64> {
  %first = math.absi %x : tensor<1xi64> loc("quick")
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %empty = tensor.empty() : tensor<1xi64>
  %sum = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%empty : tensor<1xi64>) {
  ^body(%out: i64):
    %count = tensor.extract %first[%c0] : tensor<1xi64>
    %last = scf.for %i = %one to %count step %one iter_args(%h = %one) -> i64 : i64 {
      %square = arith.muli %h, %h : i64
      %next = arith.addi %square, %i : i64
      scf.yield %next : i64
    }
    linalg.yield %last : i64
  } -> tensor<1xi64> loc("endless")
  return %sum : tensor<1xi64>
}
"""


@pytest.mark.parametrize(
    ("tool", "target", "uri"),
    [
        ("ingot-run", "host", "local-sync"),
        ("ingot-bench", "host", "local-task"),
        ("ingot-run", "gfx942", "hip://0"),
    ],
)
def test_a_timeout_names_the_device_and_the_kernel(tool, target, uri, tmp_path):
    module = compile_model(ENDLESS, tmp_path, target=target)
    flags = [f"--device={uri}"]
    # This also leaves the kernels in the stand-in's cache.
    assert (
        call("ingot-run", module, *flags, "--input=1xi64=3", "--timeout=500").stdout == "1xi64=6\n"
    )

    trace, done = traced(tool, module, *flags, f"--input=1xi64={2**62}", "--timeout=1", status=1)
    stuck = trace.of("kernel", uri)[-1]
    assert stuck.name.endswith("' for endless (unfinished)")
    assert done.stderr == (
        "error: the work did not finish within the timeout; "
        f"device {uri} is in {stuck.name.removesuffix(' (unfinished)')}\n"
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_interrupted_is_traced(number, tmp_path):
    command = [TOOLS / "ingot-run", compile_model(ENDLESS, tmp_path), f"--input=1xi64={2**62}"]
    with subprocess.Popen(
        [*command, "--trace-execution", f"--trace={tmp_path}/run.json", "--timeout=60"],
        stderr=subprocess.PIPE,
        text=True,
        # A job in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "queue.submit" in line)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == -number
    assert read_trace(tmp_path / "run.json").of("load")
