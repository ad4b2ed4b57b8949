"""Compares the declarations in HipApi.h, CudaApi.h and PJRT's Abi.h with the vendors' headers."""

import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from devtools.workspace import HEADERS
from harness import ROOT

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))


def evaluate(expressions, includes, flags, directory):
    """Returns the value of each C++ expression, as text."""
    lines = [f'#include "{name}"' for name in [*includes, "test/headers/Describe.h"]]
    lines += ["int main() {", *(f'std::cout << ({text}) << "\\n";' for text in expressions), "}"]
    program = directory / "describe"
    command = ["g++", "-std=c++20", "-w", f"-I{ROOT}", *flags, "-xc++", "-", "-o", program]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return subprocess.check_output([program], text=True).splitlines()


def compare(pairs, header, include_directory, vendor_headers, directory, *flags):
    """Each of `pairs` is an expression over `header` and an equal one over `vendor_headers`."""
    if not (include_directory / vendor_headers[0]).exists():
        pytest.skip(f"{vendor_headers[0]} is not in {include_directory}; ./dev test installs it")
    own, vendor = zip(*pairs, strict=True)
    actual = evaluate(own, [header], [], directory)
    expected = evaluate(vendor, vendor_headers, [f"-I{include_directory}", *flags], directory)
    assert dict(zip(vendor, actual, strict=True)) == dict(zip(vendor, expected, strict=True))


def list_declarations(header, renamed, absent=()):
    """Pairs of expressions for every function, constant, struct and field of a C header."""
    text = re.sub(r"//.*", "", (ROOT / header).read_text())
    functions = re.findall(r"^(?:hipError_t |CUresult |const char \*)(\w+)\(", text, re.M)
    constants = re.findall(r"^(?:  |constexpr \w+ )(\w+) = \d+[,;]", text, re.M)
    structs = re.findall(r"^struct (\w+) \{(.*?)^\};", text, re.M | re.S)
    assert functions and constants and structs

    def pair(template, *names):
        if not set(names) & set(absent):
            yield template.format(*names), template.format(*(renamed.get(n, n) for n in names))

    for name in functions:
        yield from pair("describeSignature(decltype(&{})())", name)
    for name in constants:
        yield from pair("uintptr_t({})", name)
    for name, body in structs:
        yield from pair("sizeof({})", name)
        for field in re.findall(r"(\w+)(?: = \w+)?;", body):
            if not field.startswith(("unused", "identifiers")):
                yield from pair("offsetof({}, {})", name, field)


HIP_CONSTANTS = {
    "hipLaunchParamBufferPointer": "HIP_LAUNCH_PARAM_BUFFER_POINTER",
    "hipLaunchParamBufferSize": "HIP_LAUNCH_PARAM_BUFFER_SIZE",
    "hipLaunchParamEnd": "HIP_LAUNCH_PARAM_END",
}
HIP_HEADER = "runtime/drivers/hip/HipApi.h"


def test_hip_5(tmp_path):
    renamed = HIP_CONSTANTS | {"hipDeviceProp_tR0000": "hipDeviceProp_t"}
    absent = ["hipDeviceProp_tR0600", "hipGetDevicePropertiesR0600"]
    pairs = list_declarations(HIP_HEADER, renamed, absent)
    compare_hip(pairs, HEADERS / "hip", ["hip/hip_runtime_api.h"], tmp_path)


@pytest.mark.models
def test_hip_7(tmp_path):
    include_directory = SITE_PACKAGES / "triton/backends/amd/include"
    headers = ["hip/hip_runtime_api.h", "hip/hip_deprecated.h"]
    compare_hip(list_declarations(HIP_HEADER, HIP_CONSTANTS), include_directory, headers, tmp_path)


def compare_hip(pairs, include_directory, headers, directory):
    # This macro leaves out the templates that overload some of the functions.
    flags = ["-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__"]
    compare(pairs, HIP_HEADER, include_directory, headers, directory, *flags)


def test_cuda(tmp_path):
    header = "runtime/drivers/cuda/CudaApi.h"
    pairs = list_declarations(header, {"gridDim": "gridDimX", "blockDim": "blockDimX"})
    # This macro declares every version of a function under the name that the library exports.
    flag = "-D__CUDA_API_VERSION_INTERNAL"
    compare(pairs, header, SITE_PACKAGES / "nvidia/cu13/include", ["cuda.h"], tmp_path, flag)


# Ingot's struct, PJRT's without its prefix, and their fields as "ours=theirs".
PJRT_STRUCTS = [
    ("Extension", "Extension_Base", "size=struct_size type next"),
    ("ShardingsExtension", "Shardings_Extension",
     "functions=PJRT_Shardings_PJRT_Executable_ParameterShardings"),
    ("Api", "Api", "size=struct_size extensions=extension_start version=pjrt_api_version "
     "major=pjrt_api_version.major_version minor=pjrt_api_version.minor_version"),
    ("NamedValue", "NamedValue",
     "name name.size=name_size kind=type string=string_value valueSize=value_size"),
    ("Layout", "Buffer_MemoryLayout", "values=tiled.minor_to_major values=strides.byte_strides "
     "tileExtents=tiled.tile_dims tiles=tiled.tile_dim_sizes tiles.size=tiled.num_tiles kind=type"),
    ("Program", "Program", "code code.size=code_size format format.size=format_size"),
    ("OnReady", "Event_OnReady_Args", "self=event callback userData=user_arg"),
    ("CreateClient", "Client_Create_Args", "options=create_options client"),
    ("LookUpDevice", "Client_LookupDevice_Args", "id device"),
    ("AssignDevices", "Client_DefaultDeviceAssignment_Args", "replicas=num_replicas "
     "partitions=num_partitions room=default_assignment_size ids=default_assignment"),
    ("Compile", "Client_Compile_Args", "program options=compile_options executable"),
    ("FromHost", "Client_BufferFromHostBuffer_Args", "data type shape=dims strides=byte_strides "
     "borrowing=host_buffer_semantics device memory deviceLayout=device_layout "
     "doneWithData=done_with_host_buffer buffer"),
    ("ToHost", "Buffer_ToHostBuffer_Args", "layout=host_layout data=dst room=dst_size done=event"),
    ("RawToHost", "Buffer_CopyRawToHost_Args", "data=dst offset count=transfer_size done=event"),
    ("CopyToMemory", "Buffer_CopyToMemory_Args", "place=dst_memory copy=dst_buffer"),
    ("ExecuteOptions", "ExecuteOptions", "hostCallbackCounts=num_send_ops launch=launch_id "
     "keptInputs=non_donatable_input_indices"),
    ("Execute", "LoadedExecutable_Execute_Args", "options inputs=argument_lists "
     "inputs.size=num_devices inputCount=num_args outputs=output_lists "
     "done=device_complete_events device=execute_device"),
    ("DimensionsQuery", "Executable_OutputDimensions_Args",
     "result.count=num_outputs result.items=dims result.sizes=dim_sizes"),
    ("AssignmentQuery", "LoadedExecutable_GetDeviceAssignment_Args",
     "result.contents=serialized_bytes result.owner=serialized_device_assignment "
     "result.release=serialized_device_assignment_deleter"),
    ("MemoryQuery", "Executable_GetCompiledMemoryStats_Args",
     "result.code=generated_code_size_in_bytes result.inputs=argument_size_in_bytes "
     "result.outputs=output_size_in_bytes result.transients=temp_size_in_bytes "
     "result.peak=peak_memory_in_bytes result.total=total_size_in_bytes"),
]  # fmt: skip
PJRT_TEMPLATES = {
    "CopyToMemory": "CopyTo<void>",
    "DimensionsQuery": "Query<void, ingot::pjrt::abi::Ragged<int64_t>>",
    "AssignmentQuery": "Query<void, ingot::pjrt::abi::Loan<ingot::pjrt::abi::Text>>",
    "MemoryQuery": "Query<void, ingot::pjrt::abi::MemoryUse>",
}


def convert_type_name(mlir_name):
    special = {"i1": "PRED", "complex<f32>": "C64", "complex<f64>": "C128"}
    special["!stablehlo.token"] = "TOKEN"
    return special.get(mlir_name) or re.sub("^UI", "U", re.sub("^I", "S", mlir_name.upper()))


def list_pjrt_declarations():
    abi = "ingot::pjrt::abi"
    for own, vendor, fields in PJRT_STRUCTS:
        for field in fields.split():
            own_field, vendor_field = field.split("=")[0], field.split("=")[-1]
            yield (
                f"__builtin_offsetof({abi}::{PJRT_TEMPLATES.get(own, own)}, {own_field})",
                f"offsetof(PJRT_{vendor}, {vendor_field})",
            )
    table = (ROOT / "tools/ingot-pjrt/Functions.def").read_text()
    for index, name in enumerate(re.findall(r"^FUNCTION\((\w+)\)", table, re.M)):
        offset = f"offsetof({abi}::Api, functions) + {index} * sizeof(void *)"
        yield offset, f"offsetof(PJRT_Api, PJRT_{name})"

    text = (ROOT / "tools/ingot-pjrt/Abi.h").read_text()
    for name in re.findall(r"^  (\w+) = \d+,", text, re.M):
        constant = re.sub("(?<=.)([A-Z])", r"_\1", name).upper()
        yield f"int({abi}::Code::{name})", f"PJRT_Error_Code_{constant}"
    type_names = re.findall(r'"(.*?)"', re.search(r"typeNames = (.*?);", text, re.S)[1])
    for index, name in enumerate(type_names[1:], start=1):
        yield str(index), f"PJRT_Buffer_Type_{convert_type_name(name)}"
    for own, vendor in [
        ("NamedValue::Kind::String", "NamedValue_kString"),
        ("NamedValue::Kind::Integer", "NamedValue_kInt64"),
        ("NamedValue::Kind::Integers", "NamedValue_kInt64List"),
        ("Layout::Kind::Tiled", "Buffer_MemoryLayout_Type_Tiled"),
        ("Layout::Kind::Strides", "Buffer_MemoryLayout_Type_Strides"),
        ("ShardingsExtension::id", "Extension_Type_Shardings"),
    ]:
        yield f"int({abi}::{own})", f"PJRT_{vendor}"
    yield f"sizeof({abi}::NamedValue)", "sizeof(PJRT_NamedValue)"


@pytest.mark.models
def test_pjrt(tmp_path):
    headers = ["xla/pjrt/c/pjrt_c_api_shardings_extension.h"]
    compare(list_pjrt_declarations(), "tools/ingot-pjrt/Abi.h", HEADERS / "pjrt", headers, tmp_path)
