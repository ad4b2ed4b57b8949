"""The manual's commands run, its code compiles, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys

import numpy as np
import onnx
import pytest

from devtools.__main__ import parse_arguments
from graphs import Graph
from harness import PYTHON_FOLDER, ROOT, STAND_IN, TIMEOUT_SECONDS, TOOLS, call, compile_model

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MULTIPLY = """func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %c = arith.mulf %a, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}"""


def blocks(*languages, pattern=""):
    found = [
        pytest.param(text, id=f"{page.stem}-{index}")
        for page in PAGES
        if "examples" not in page.parts
        for index, (language, text) in enumerate(FENCE.findall(page.read_text()))
        if language in languages and re.search(pattern, text, re.MULTILINE)
    ]
    assert found
    return found


def save(graph, path, **names):
    model = graph.model()
    for value in [*model.graph.input, *model.graph.output]:
        value.name = names.get(value.name.partition(":")[0], value.name)
    for node in model.graph.node:
        node.name = f"/encoder/{node.name}"
        for values in (node.input, node.output):
            values[:] = [names.get(name.partition(":")[0], name) for name in values]
    onnx.save(model, path)


@pytest.fixture
def folder(tmp_path):
    """Has the files that the manual speaks of."""
    graph = Graph()
    graph("MatMul", graph.input(graph.random(1, 4), "batch"), graph.random(4, 4))
    save(graph, tmp_path / "model.onnx", x0="x")
    for name in ["x", "image"]:
        np.save(tmp_path / f"{name}.npy", graph.arrays[0])

    graph = Graph()
    new, past = (graph.input(graph.random(1, 4), dims) for dims in ["new", "past"])
    graph("ReduceSum", graph("Concat", past, new, axis=0))
    graph("Identity", "concat0:0")
    save(graph, tmp_path / "decoder.onnx", x1="past_0", identity2="present_0")

    (tmp_path / "kernel.mlir").write_text(MULTIPLY)
    compile_model(MULTIPLY, tmp_path).rename(tmp_path / "multiply.ingot")
    (tmp_path / "build").symlink_to(TOOLS.parent)
    return tmp_path


def run(folder, *command, **more):
    paths = {"PATH": f"{TOOLS}:{os.environ['PATH']}", "PYTHONPATH": str(PYTHON_FOLDER)}
    env = os.environ | STAND_IN | paths | more
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


# Synopses have words in capitals. What a real VAE needs is tested on a GPU.
@pytest.mark.parametrize(
    "text", blocks("", "sh", pattern=r"\A(\$ )?ingot-(compile|run|opt) (?!MOD|vae)")
)
def test_commands(text, folder):
    # The stand-in runs only kernels that come with their IR.
    script = text.replace("=gpu=gfx942", "=gpu=gfx942 --target-option=embed-bitcode=true")
    command, _, printed = script.removeprefix("$ ").partition("\n")
    is_transcript = text.startswith("$ ")
    output = run(
        folder,
        "sh",
        "-ec",
        command if is_transcript else script,
        INGOT_STANDIN_GPUS="gfx942,gfx942",
    )
    assert not is_transcript or output == printed


@pytest.mark.parametrize("text", blocks("python", pattern=r"\.onnx\""))
def test_python(text, folder):
    given = "import ingot, numpy\nx = image = prompt = next_token = numpy.load('x.npy')\n"
    # These need PyTorch and a Hopper GPU, and have tests of their own.
    lines = [line for line in text.splitlines() if "torch" not in line]
    run(folder, sys.executable, "-c", given + "\n".join(lines).replace("sm_90a", "vmvx"))


@pytest.mark.parametrize("text", blocks("c"))
def test_c(text, folder):
    """A fragment may use what an earlier one has made, and declare it again."""
    (folder / "fragment.c").write_text(f"""
        #include <ingot/compiler.h>
        #include <ingot/runtime.h>
        #include <stdio.h>
        ingot_status_t *status; ingot_module_t *module; ingot_program_t *program;
        ingot_context_t *context; ingot_tensor_t *input, *output; ingot_fence_t *input_ready;
        void fragment(void) {{ {text} }}""")
    headers = [f"-I{ROOT / part / 'include'}" for part in ("compiler", "runtime")]
    run(folder, "cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", *headers, "fragment.c")


@pytest.mark.parametrize("text", blocks("mlir", pattern=r"^  return"))
def test_mlir(text, tmp_path):
    compile_model(text, tmp_path, "--target=gpu=gfx942", target="cpu=host")


def test_dev_accepts_each_of_its_commands():
    commands = {
        command
        for page in PAGES
        for command in re.findall(r"\./dev ([a-z][^`#&\n]*)", page.read_text())
    }
    assert len(commands) > 10
    for command in commands:
        parse_arguments(shlex.split(re.sub(r"\[.*\]", "", command).replace("=N", "=1")))


def test_each_flag_of_a_tool_is_documented():
    manual = (ROOT / "docs" / "cli.md").read_text()
    for tool in ["ingot-compile", "ingot-run", "ingot-bench", "ingot-inspect"]:
        flags = set(re.findall(r"^ +(--[a-z-]*[a-z])[ =\n]", call(tool, "--help").stdout, re.M))
        assert len(flags) > 3
        assert {flag for flag in flags if flag not in manual} == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []
