"""An output is replaced whole or not at all, whatever stops the tool that writes it."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest

from graphs import Graph
from harness import TOOLS, call, compile_model, write_model

EARLIER = b"an earlier file"
# The file that each command writes to "out".
COMMANDS = {
    "module": ["ingot-compile", "../model.onnx", "-o", "out"],
    "ir": ["ingot-compile", "../model.onnx", "--compile-to=input", "-o", "out"],
    "weights": ["ingot-compile", "../model.onnx", "-o", "-", "--export-parameters=out.safetensors"],
    "array": ["ingot-run", "../host.ingot", "--input=100x500xf32", "--output=@out"],
    "trace": ["ingot-run", "../host.ingot", "--input=0x500xf32", "--calls=2000", "--trace=out"],
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    graph, folder = Graph(), tmp_path_factory.mktemp("models")
    graph("MatMul", graph.input(graph.random(1, 500), "rows"), graph.random(500, 500))
    compile_model(write_model(graph.model(), folder), folder)
    return folder


@pytest.fixture(params=COMMANDS)
def job(request, models):
    """A command, and the file that it is about to replace."""
    tool, *arguments = COMMANDS[request.param]
    folder = models / request.node.name
    folder.mkdir()
    output = folder / ("out.safetensors" if request.param == "weights" else "out")
    output.write_bytes(EARLIER)
    return [TOOLS / tool, *arguments], output


def run_with_room_for_part(command, output, on_overflow):
    def limit():
        signal.signal(signal.SIGXFSZ, on_overflow)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    return subprocess.run(command, cwd=output.parent, preexec_fn=limit, capture_output=True)


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def test_a_full_disk(job):
    command, output = job
    done = run_with_room_for_part(command, output, signal.SIG_IGN)
    assert done.returncode == 1
    assert f"cannot write '{output.name}': File too large" in done.stderr.decode()
    assert output.read_bytes() == EARLIER
    assert list(output.parent.iterdir()) == [output]


def test_a_signal_in_the_middle_of_writing(job):
    command, output = job
    assert run_with_room_for_part(command, output, signal.SIG_DFL).returncode == -signal.SIGXFSZ
    assert output.read_bytes() == EARLIER
    assert list(output.parent.iterdir()) == [output] or not has_unnamed_files(output.parent)


def test_a_link_and_permissions_are_kept(job):
    command, output = job
    target = output.rename(output.with_name("target"))
    target.chmod(0o600)
    output.symlink_to("target")
    run_with_room_for_part(command, output, signal.SIG_IGN)
    assert target.read_bytes() == EARLIER
    subprocess.run(command, cwd=output.parent, capture_output=True, check=True)
    assert output.is_symlink()
    assert target.stat().st_size > 100_000
    assert target.stat().st_mode & 0o777 == 0o600


def test_standard_output_by_its_name(models, tmp_path):
    command = [TOOLS / "ingot-run", models / "host.ingot", "--input=1x500xf32"]
    with (tmp_path / "redirected.npy").open("w+b") as file:
        subprocess.run([*command, "--output=@/dev/stdout"], stdout=file, check=True)
        assert np.load(file).shape == (1, 500)


def test_a_device_that_is_full(models):
    done = call("ingot-compile", models / "model.onnx", "-o", "/dev/full", status=1)
    assert "cannot write '/dev/full': No space left on device" in done.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("megabytes", [3, 6, 12, 24, 48])
@pytest.mark.parametrize("job", ["module", "array"], indirect=True)
def test_exhausted_memory(job, megabytes):
    command, output = job
    subprocess.run(command, cwd=output.parent, check=True)
    whole = output.read_bytes()
    output.write_bytes(EARLIER)

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)

    done = subprocess.run(
        command, cwd=output.parent, preexec_fn=limit, capture_output=True, timeout=60
    )
    assert output.read_bytes() == (EARLIER if done.returncode else whole)
    assert done.returncode == 0 or done.stderr


def compile_with_limit(command, directory, limit, size):
    def set_limit():
        resource.setrlimit(limit, (size, size))

    return subprocess.run(
        command, cwd=directory, preexec_fn=set_limit, capture_output=True, text=True, timeout=120
    )


@pytest.mark.unsanitized
@pytest.mark.parametrize("job", ["module"], indirect=True)
def test_a_compile_reports_exhausted_address_space(job):
    command, output = job
    subprocess.run(command, cwd=output.parent, check=True)
    expected, statuses = output.read_bytes(), []
    for megabytes in range(100, 1000, 2):
        output.write_bytes(EARLIER)
        done = compile_with_limit(
            [*command, "--threads=16"], output.parent, resource.RLIMIT_AS, megabytes << 20
        )
        # Status 127 is the dynamic loader's, before any of the tool's code runs.
        if done.returncode not in (0, 127):
            assert (done.returncode, "memory" in done.stderr) == (1, True), (megabytes, done.stderr)
        assert output.read_bytes() == (EARLIER if done.returncode else expected)
        statuses.append(done.returncode)
        if statuses.count(0) == 10:
            break
    assert statuses.count(0) == 10
    assert 1 in statuses


@pytest.mark.unsanitized
@pytest.mark.parametrize("job", ["module"], indirect=True)
def test_a_compile_succeeds_when_no_thread_can_start(job):
    command, output = job
    subprocess.run(command, cwd=output.parent, check=True)
    expected = output.read_bytes()
    output.write_bytes(EARLIER)
    # A new thread's stack is as large as this limit, and no system can allocate 64 TiB.
    done = compile_with_limit(
        [*command, "--threads=4"], output.parent, resource.RLIMIT_STACK, 1 << 46
    )
    assert done.returncode == 0, done.stderr
    assert output.read_bytes() == expected


@pytest.mark.parametrize("is_in_place", [False, True])
def test_a_model_modified_during_its_compile(models, tmp_path, is_in_place):
    model = tmp_path / "model.onnx"
    model.write_bytes(contents := (models / "model.onnx").read_bytes())
    command = [TOOLS / "ingot-compile", model, "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # The module is larger than the pipe's buffer, so the compiler now waits in mid-write.
        first_byte = process.stdout.read(1)
        if not is_in_place:
            model.unlink()
        with model.open("r+b" if is_in_place else "wb") as file:
            file.write(bytes(len(contents)))
        module, message = first_byte + process.stdout.read(), process.stderr.read().decode()
    if is_in_place:
        assert (process.returncode, "was modified during the compile" in message) == (1, True)
    else:
        assert (process.returncode, module) == (0, (models / "host.ingot").read_bytes())


def test_weights_are_replaced_only_with_their_module(models, tmp_path):
    weights = tmp_path / "w.safetensors"
    weights.write_bytes(EARLIER)
    flags = ["-o", "/dev/full", f"--export-parameters={weights}"]
    call("ingot-compile", models / "model.onnx", *flags, status=1)
    assert weights.read_bytes() == EARLIER


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "ingot-compile model.onnx -o w.safetensors --export-parameters=./w.safetensors",
            "exported",
        ),
        ("ingot-run host.ingot --trace=host.ingot", "also given to MODULE"),
        ("ingot-run host.ingot --output=@host.ingot", "also given to MODULE"),
        ("ingot-run host.ingot --output=@a.npy --output=@./a.npy", "also given to --output"),
        ("ingot-run host.ingot --output=@a.npy --output=@no/b.npy", "cannot write 'no/b.npy'"),
        ("ingot-bench host.ingot --input=x=@a.npy --trace=a.npy", "also given to --input"),
        ("ingot-run host.ingot --parameters=s=w.irpa --output=@w.irpa", "given to --parameters"),
    ],
)
def test_no_file_is_lost_to_another(command, words, models, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in models.iterdir() if path.is_file()}

    monkeypatch.chdir(models)
    before = contents()
    assert words in call(*command.split(), status=1).stderr
    assert contents() == before


def test_the_model_is_spared_under_another_name(models):
    alias = models / "alias.safetensors"
    alias.hardlink_to(models / "model.onnx")
    flags = ["-o", models / "spared.ingot", f"--export-parameters={alias}"]
    done = call("ingot-compile", models / "model.onnx", *flags, status=1)
    assert "the model is read from that file" in done.stderr
