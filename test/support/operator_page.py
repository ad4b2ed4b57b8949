"""Writes the generated parts of docs/onnx-operators.md. Run it after adding an operator."""

import functools
import re
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from harness import ROOT, call, write_model

PAGE = ROOT / "docs" / "onnx-operators.md"
OPSETS = range(1, onnx.defs.onnx_opset_version() + 1)
MICROSOFT = "com.microsoft"


def find_supported(domain: str, opset: int, names: set[str]) -> set[str]:
    """Asks the importer's table, by way of a model that has a node of every name."""
    nodes = [helper.make_node(name, [], [], domain=domain) for name in [*names, "Unheard"]]
    graph = helper.make_graph(nodes, "all", [], [])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)])
    with tempfile.TemporaryDirectory() as scratch:
        path = write_model(model, Path(scratch))
        message = call("ingot-compile", path, "-o", Path(scratch, "out"), status=1).stderr
    return names - set(re.findall(r"(\w+) \(opset", message))


def list_names(names: set[str]) -> str:
    return textwrap.fill(", ".join(sorted(names, key=str.lower)) + ".", 100)


def render_operators() -> str:
    first: dict[str, int] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain == "":
            first[schema.name] = min(schema.since_version, first.get(schema.name, OPSETS[-1]))
    opsets = defaultdict(list)
    for opset in OPSETS:
        for name in find_supported("", opset, {name for name in first if first[name] <= opset}):
            opsets[name].append(opset)

    rows = defaultdict(list)
    for name, versions in sorted(opsets.items()):
        rows[versions[0], versions[-1]].append(name)
    schemas = get_all_operator_schema()
    extras = {schema.name for schema in schemas if schema.domain == ""} - set(first)
    fused = {schema.name for schema in schemas if schema.domain == MICROSOFT}
    return "\n".join(
        [
            f"Ingot imports {len(opsets)} of the {len(first)} operators of the default domain.\n",
            "| Opsets | Operators |\n| --- | --- |",
            *(f"| {a} to {b} | {', '.join(names)} |" for (a, b), names in sorted(rows.items())),
            "\nFrom ONNX Runtime's `com.microsoft` domain:\n",
            list_names(find_supported(MICROSOFT, 1, fused)),
            "\nFrom ONNX Runtime's additions to the default domain:\n",
            list_names(find_supported("", OPSETS[-1], extras)),
            "\nRefused:\n",
            list_names(set(first) - set(opsets)),
        ]
    )


@functools.cache
def read_rejected_operators() -> set[str]:
    """The operators that the page lists as rejected."""
    return set(re.findall(r"\w+", PAGE.read_text().partition("\nRefused:\n")[2].partition(".")[0]))


def render_page() -> str:
    """The page as it should be. Only its section "Operators" is generated."""
    head, heading, rest = PAGE.read_text().partition("## Operators\n\n")
    return head + heading + render_operators() + rest[rest.index("\n\n## ") :]


if __name__ == "__main__":
    PAGE.write_text(render_page())
