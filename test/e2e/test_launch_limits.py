"""No shape gives a launch that an AMD GPU would refuse.

The limits are stated here, not read from the compiler. What a kernel needs comes from its code
object, and the launches from a stand-in that logs them and has no memory behind its buffers.
"""

import json
import math
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import call, compile_model

PROGRAM = (Path(__file__).parent / "programs" / "every-class.mlir").read_text()
MOST_REGISTERS = {"gfx942": 512, "gfx1100": 256}
EDGES = [0, 1, 2, 3, 63, 64, 65, 255, 256, 257, 65535, 65536, 65537, 2**24, 2**24 + 1, 2**31, 2**32]
MOST_ELEMENTS = 2**36
# The first has activations of exactly 2^32 elements.
FIXED_SHAPES = [(16, 2**20, 256, 256), (1, 2**32 + 1, 1, 1), (70001, 1, 70003, 5), (3, 0, 7, 2**33)]


def draw_shapes(seed, count):
    """Extents (b, n, m, k) that are awkward numbers, or spread evenly over the magnitudes."""
    generator = random.Random(seed)
    shapes = []
    while len(shapes) < count:
        shape = [
            generator.choice(EDGES)
            if generator.random() < 0.4
            else int(2 ** generator.uniform(0, 24))
            for _ in range(4)
        ]
        b, n, m, k = (max(extent, 1) for extent in shape)
        if b * max(n * m, n * k, k * m, 4 * n) <= MOST_ELEMENTS:
            shapes.append(tuple(shape))
    return shapes


def spell(shape):
    return "x".join(map(str, shape))


def read_kernels(module):
    """The numbers in each kernel's metadata, by the kernel's name."""
    contents = module.read_bytes()
    code_object = module.with_suffix(".hsaco")
    code_object.write_bytes(contents[contents.index(b"\x7fELF") :])
    command = ["llvm-readelf-22", "--notes", code_object]
    notes = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    kernels = {}
    for entry in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", entry, flags=re.MULTILINE))
        kernels[fields["name"]] = fields
    return kernels


def check_launches(module, target, shapes, monkeypatch):
    """Returns the launches, having held each to the limits."""
    log = module.with_suffix(".log")
    monkeypatch.setenv("INGOT_STANDIN_DRY_RUN", "1")
    monkeypatch.setenv("INGOT_STANDIN_MEMORY", str(2**44))
    monkeypatch.setenv("INGOT_STANDIN_LOG", str(log))
    kernels = read_kernels(module)
    report = json.loads(call("ingot-inspect", module, "--json").stdout)
    promised = {kernel["name"]: kernel["max_workgroup_count"] for kernel in report["kernels"]}
    launches = []
    for shape in shapes:
        log.unlink(missing_ok=True)
        call("ingot-run", module, f"--input=0x{spell(shape)}xf32", "--input=f32=0")
        launches += [json.loads(line) | {"shape": shape} for line in log.read_text().splitlines()]

    for launch in launches:
        kernel = kernels[launch["kernel"]]
        (x, y, z), size = launch["workgroups"], launch["workgroupSize"]
        assert 0 < x * size[0] < 2**32, launch
        assert 0 < y <= 65535, launch
        assert 0 < z <= 65535, launch
        assert x <= promised[launch["kernel"]][0], launch
        assert math.prod(size) <= int(kernel["max_flat_workgroup_size"]) <= 1024, launch
        assert int(kernel["group_segment_fixed_size"]) <= 65536, kernel
        assert int(kernel["private_segment_fixed_size"]) <= 16384, kernel
        assert int(kernel["kernarg_segment_size"]) <= 1024, kernel
        assert int(kernel["vgpr_count"]) <= MOST_REGISTERS[target], kernel
        assert kernel["uses_dynamic_stack"] == "false", kernel
    return launches


@pytest.mark.parametrize(("target", "threads"), [("gfx942", 256), ("gfx1100", 1024)])
def test_dynamic_shapes(target, threads, tmp_path, monkeypatch):
    source = PROGRAM.replace("BxNxMxK", "?x?x?x?")
    option = f"--target-option=workgroup-size={threads}"
    module = compile_model(source, tmp_path, option, target=target)
    launches = check_launches(module, target, FIXED_SHAPES + draw_shapes(0, 40), monkeypatch)

    # 32-bit indices serve small products only.
    products = [launch for launch in launches if "matmul" in launch["kernel"]]
    narrow = [launch["shape"] for launch in products if launch["kernel"].endswith("_i32")]
    assert 0 < len(narrow) < len(products)
    assert all(b * n * m < 2**31 for b, n, m, _ in narrow)


@pytest.mark.parametrize("target", MOST_REGISTERS)
def test_static_shapes(target, tmp_path, monkeypatch):
    for shape in FIXED_SHAPES + draw_shapes(target, 4):
        module = compile_model(PROGRAM.replace("BxNxMxK", spell(shape)), tmp_path, target=target)
        launches = check_launches(module, target, [shape], monkeypatch)
        assert len(launches) >= (1 if 0 in shape else 4)
