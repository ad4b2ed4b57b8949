"""Every attribute and optional input of every schema is implemented or rejected, never ignored.

Each one is added to, changed in or removed from a valid node. That must change the imported IR or
make the compiler reject the model, unless the operator's result cannot depend on it.
"""

import copy
import functools
import os
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from harness import TOOLS, write_model
from node_cases import collect
from operator_page import MICROSOFT, find_supported
from schema_examples import build_examples

# Patterns of `operator-version.name`, for attributes and inputs.
WITHOUT_EFFECT = [
    # Hints for memory reuse, shape inference and training.
    "*.consumed_inputs",
    "EmbedLayerNormalization-1.mask_index_type",
    "MatMulBnb4-1.training_mode",
    "SequenceEmpty-*.dtype",
    # Permissions to do what Ingot does anyway, or need not do.
    "*.broadcast",
    "MatMulNBits-1.accuracy_level",
    "TopK-*.sorted",
    # Parameters of a mode that is rejected.
    "Attention-1.rotary_embedding_dim",
    "BatchNormalization-?.momentum",
    "Dropout-*.ratio",
    "Dropout-*.seed",
]

# Values that differ from the default. The integer 11 names the element type double.
PROBE_VALUES = {
    AttributeProto.INT: [1, 0, 11],
    AttributeProto.FLOAT: [0.375],
    AttributeProto.STRING: ["unheard"],
    AttributeProto.INTS: [[1], [2, 2]],
    AttributeProto.FLOATS: [[0.375]],
    AttributeProto.STRINGS: [["unheard"]],
    AttributeProto.TENSOR: [helper.make_tensor("probe", onnx.TensorProto.FLOAT, [1], [0.375])],
    AttributeProto.SPARSE_TENSOR: [onnx.SparseTensorProto()],
    AttributeProto.GRAPH: [helper.make_graph([], "probe", [], [])],
}


@dataclass(frozen=True)
class Schema:
    """What the schemas of the onnx package and those of ONNX Runtime have in common."""

    domain: str
    name: str
    version: int
    # The type and the default value of each attribute.
    attributes: dict[str, tuple[int, AttributeProto]]
    # The name of each input, and whether it is Single, Optional or Variadic.
    inputs: list[tuple[str, str]]

    @classmethod
    def convert(cls, schema):
        attributes = {
            name: (int(attribute.type), AttributeProto.FromString(attribute._default_value))
            for name, attribute in schema.attributes.items()
        }
        inputs = [(formal.name, formal.option.name) for formal in schema.inputs]
        return cls(schema.domain, schema.name, schema.since_version, attributes, inputs)

    def find_node(self, model):
        return next(node for node in model.graph.node if node.op_type == self.name)


def list_imported_schemas():
    """Leaves out the operators that the compiler rejects by name."""
    standard = onnx.defs.get_all_schemas_with_history()
    standard_names = {schema.name for schema in standard}
    contrib = [
        schema
        for schema in get_all_operator_schema()
        if schema.domain == MICROSOFT or (schema.domain == "" and schema.name not in standard_names)
    ]
    opsets = defaultdict(list)
    for schema in map(Schema.convert, [*standard, *contrib]):
        opsets[schema.domain, schema.version].append(schema)
    imported = []
    for (domain, version), schemas in opsets.items():
        names = find_supported(domain, version, {schema.name for schema in schemas})
        imported += [schema for schema in schemas if schema.name in names]
    return imported


@functools.cache
def list_examples():
    """By domain and operator, models with the values of their inputs where those are known."""
    examples = defaultdict(list)
    for key, models in build_examples().items():
        examples[key] = [(model, []) for model in models]
    forms = set()
    for case in collect():
        model = onnx.load(case.model)
        node = model.graph.node[0]
        form = (
            node.op_type,
            *(
                value.type.tensor_type.elem_type
                for value in model.graph.output
                if "Cast" in node.op_type
            ),
            *(attribute.name + str(attribute.s) for attribute in node.attribute),
            *map(bool, [*node.input, "", *node.output]),
            *(min(np.load(path).size, 2) for path in case.files("input")[1:]),
        )
        if len(model.graph.node) == 1 and form not in forms:
            forms.add(form)
            examples[node.domain, node.op_type].append((model, case.files("input")))
    return examples


def convert_example(model, input_files, schema):
    """Gives `model` the schema's version, and turns into attributes the inputs that were ones."""
    model = copy.deepcopy(model)
    node = schema.find_node(model)
    opset = next(opset for opset in model.opset_import if opset.domain == schema.domain)
    if input_files:
        formals = [
            formal.name for formal in onnx.defs.get_schema(node.op_type, opset.version).inputs
        ]
        files = dict(zip((value.name for value in model.graph.input), input_files, strict=True))
        kept = list(node.input)
        for formal, name in zip(formals, node.input, strict=False):
            is_attribute = formal.lower() in schema.attributes
            if name and is_attribute:
                value = np.load(files[name])
                is_list = schema.attributes[formal.lower()][0] >= AttributeProto.FLOATS
                if value.size:
                    value = value.tolist() if is_list else value.item()
                    node.attribute.append(helper.make_attribute(formal.lower(), value))
            if is_attribute or (not name and len(formals) > len(schema.inputs)):
                kept.remove(name)
        node.input[:] = kept
    opset.version = schema.version
    return model


def import_model(model):
    """Whether the model is accepted, and its IR or the error."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [TOOLS / "ingot-compile", write_model(model, Path(scratch)), "--compile-to=input"]
        done = subprocess.run([*command, "-o", "-"], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return (True, done.stdout) if done.returncode == 0 else (False, done.stderr)


class Probe:
    """A valid node of a schema, and the variations of that node."""

    def __init__(self, schema, model):
        self.schema = schema
        self.model = copy.deepcopy(model)
        probe = helper.make_tensor_value_info("probe", onnx.TensorProto.FLOAT, ["probe"])
        self.model.graph.input.append(probe)
        self.node = schema.find_node(self.model)

    @functools.cached_property
    def outcome(self):
        return import_model(self.model)

    def import_variation(self, attributes=None, inputs=None):
        """Replaces attributes by name and inputs by index. None removes an attribute."""
        model = copy.deepcopy(self.model)
        node = self.schema.find_node(model)
        merged = {attribute.name: attribute for attribute in self.node.attribute} | (
            attributes or {}
        )
        del node.attribute[:]
        node.attribute.extend(attribute for attribute in merged.values() if attribute is not None)
        for index, name in (inputs or {}).items():
            node.input.extend([""] * (index + 1 - len(node.input)))
            node.input[index] = name
        return import_model(model)

    def observes_attribute(self, name):
        values = PROBE_VALUES[self.schema.attributes[name][0]]
        return any(
            self.import_variation({name: helper.make_attribute(name, value)}) != self.outcome
            for value in values
        )

    def observes_input(self, index):
        is_given = index < len(self.node.input) and self.node.input[index]
        return self.import_variation(inputs={index: "" if is_given else "probe"}) != self.outcome

    def accepts_defaults(self):
        given = {attribute.name for attribute in self.node.attribute}
        defaults = {
            name: default
            for name, (_, default) in self.schema.attributes.items()
            if default.type and name not in given and name != "is_test"
        }
        return not defaults or self.import_variation(defaults) == self.outcome

    def rejects(self, message, **variation):
        is_accepted, text = self.import_variation(**variation)
        return not is_accepted and message in text


def find_faults(schema):
    models = (
        convert_example(*example, schema) for example in list_examples()[schema.domain, schema.name]
    )
    probes = [
        Probe(schema, model)
        for model in models
        if all(
            attribute.name in schema.attributes for attribute in schema.find_node(model).attribute
        )
    ]

    def get_valid_probes():
        return (probe for probe in probes if probe.outcome[0])

    first = next(get_valid_probes(), None)
    if first is None:
        yield "has no valid example"
        return

    checks = {
        name: lambda probe, name=name: probe.observes_attribute(name) for name in schema.attributes
    }
    for index, (name, option) in enumerate(schema.inputs):
        if option == "Optional":
            checks[name] = lambda probe, index=index: probe.observes_input(index)
    for name, is_observed in checks.items():
        has_effect = not any(
            fnmatchcase(f"{schema.name}-{schema.version}.{name}", x) for x in WITHOUT_EFFECT
        )
        if has_effect and not any(map(is_observed, get_valid_probes())):
            yield f"ignores '{name}'"

    # An importer may read an attribute in only some modes. One version suffices to try them all.
    is_latest = (
        schema.domain != ""
        or not onnx.defs.has(schema.name)
        or onnx.defs.get_schema(schema.name).since_version == schema.version
    )
    if not all(
        probe.accepts_defaults()
        for probe in (get_valid_probes() if is_latest and schema.attributes else [first])
    ):
        yield "treats an explicit default differently from an absent attribute"
    unheard = {"unheard": helper.make_attribute("unheard", 1)}
    if not first.rejects("attribute 'unheard' is not supported", attributes=unheard):
        yield "ignores an unknown attribute"
    count = len(schema.inputs)
    is_variadic = any(option == "Variadic" for _, option in schema.inputs)
    if not is_variadic and not first.rejects("", inputs={count: "probe"}):
        yield "ignores an extra input"


@pytest.mark.usefixtures("quick_start")
def test_every_schema():
    schemas = list_imported_schemas()
    assert {schema.domain for schema in schemas} == {"", MICROSOFT}
    list_examples()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = pool.map(lambda schema: list(find_faults(schema)), schemas)
    messages = [
        f"{schema.domain}.{schema.name}-{schema.version} {fault}"
        for schema, own_faults in zip(schemas, faults, strict=True)
        for fault in own_faults
    ]
    assert not messages, "\n".join(messages)
