"""The entry points of the command-line tools, which lie beside their libraries in the package."""

import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn


def become(tool: str) -> NoReturn:
    # Python ignores these, and a program that takes its place would go on doing so.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / tool, [tool, *sys.argv[1:]])


ingot_bench = partial(become, "ingot-bench")
ingot_compile = partial(become, "ingot-compile")
ingot_inspect = partial(become, "ingot-inspect")
ingot_run = partial(become, "ingot-run")
