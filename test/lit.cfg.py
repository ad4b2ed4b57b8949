"""Configures lit. Run it on the build folder's mirror of this one: `lit -sv build/test`."""

import os
import sys
from typing import Any

import lit.formats
from lit.TestingConfig import SubstituteCaptures

config: Any = globals()["config"]

config.name = "Ingot"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "e2e", "fuzz", "support", "unit"]
config.test_source_root = os.path.dirname(__file__)

config.environment["PATH"] = os.pathsep.join(
    [config.ingot_tools_dir, config.llvm_tools_dir, config.environment["PATH"]]
)
for name in ("ASAN_OPTIONS", "ASAN_SYMBOLIZER_PATH", "UBSAN_OPTIONS"):
    config.environment[name] = os.environ.get(name, "")
config.environment["INGOT_VERIFY_EACH_PASS"] = "1"
config.substitutions.append(("%python", sys.executable))
# `%exits N COMMAND` succeeds if the command's status is N.
config.substitutions.append(("%exits", """sh -c '"$@" 2>&1; test $? -eq "$0"'"""))
# `%standin{CHIP,...} COMMAND` runs the command on a machine with those GPUs.
standin = os.path.join(config.ingot_library_dir, "libingot-standin.so")
libraries = f"INGOT_HIP_LIBRARY={standin} INGOT_CUDA_LIBRARY={standin}"
with_gpus = SubstituteCaptures(rf"env {libraries} INGOT_STANDIN_GPUS=\1")
config.substitutions.append((r"%standin\{([^}]*)\}", with_gpus))
