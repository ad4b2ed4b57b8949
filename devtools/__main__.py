"""Builds, tests, lints and benchmarks Ingot. Each command installs what it lacks."""

import argparse
import sys
from pathlib import Path

from devtools import install
from devtools.build import build, build_everything, build_for_aarch64
from devtools.headers import extract_hip_headers, extract_pjrt_headers
from devtools.lint import run_linters
from devtools.sanitizers import FUZZERS, fuzz, test_with_sanitizers, test_with_thread_sanitizer
from devtools.testing import run_oldest_python_tests, run_tests
from devtools.workspace import OLDEST_VENV, PYTHON, TEST_PATH, announce, succeeds

# The commands that a module of their own parses the flags of: that, and the packages it needs.
DELEGATED = {
    "bench": ("benchmarks", ["models", "peers"]),
    "differential": ("differential", []),
    "gpu-bundle": ("benchmarks.gpu.bundle", ["models"]),
}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="compile and run a network that reads handwritten digits")

    command = commands.add_parser("build", help="build the tools into build/bin")
    command.add_argument("targets", nargs="*", help="Ninja targets (default: all)")

    command = commands.add_parser("test", help="build and run the tests")
    command.add_argument(
        "--packaging", action="store_true", help="also test each kind of package (two full builds)"
    )
    command.add_argument(
        "--models", action="store_true", help="also test real models (gigabytes of downloads)"
    )
    command.add_argument(
        "--scale", action="store_true", help="also compile huge graphs and weights (10 GB of disk)"
    )
    command.add_argument("--aarch64", action="store_true", help="also test on an emulated Arm")
    command.add_argument(
        "--all-node-cases", metavar="TARGET", help="run every ONNX node test there, not a sample"
    )
    command.add_argument(
        "--oldest-python", action="store_true", help="test only the Python package, on Python 3.11"
    )
    command.add_argument(
        "--sanitize", action="store_true", help="test under AddressSanitizer and UBSan"
    )
    command.add_argument(
        "--tsan", action="store_true", help="test only the runtime, under ThreadSanitizer"
    )

    command = commands.add_parser("lint", help="check formatting, lints and types")
    command.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")

    command = commands.add_parser("fuzz", help="fuzz the parsers, under the sanitizers")
    command.add_argument("--only", action="append", choices=FUZZERS, help="default: each")
    command.add_argument("--seconds", type=int, default=600, help="for each (default: 600)")

    commands.add_parser(
        "differential", help="run generated programs on each target", add_help=False
    )
    commands.add_parser("bench", help="time real models beside other engines", add_help=False)
    commands.add_parser("gpu-bundle", help="pack checks and timings for a GPU", add_help=False)
    commands.add_parser("install", help="only install what build, test and lint need")

    arguments, rest = parser.parse_known_args(words)
    if rest and arguments.command not in DELEGATED:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    return arguments


def run_command(arguments: argparse.Namespace) -> bool:
    match arguments.command:
        case "demo":
            build("ingot-compile", "ingot-run")
            announce("Running examples/digits/demo.py")
            return succeeds(sys.executable, "examples/digits/demo.py")
        case "build" if arguments.targets:
            build(*arguments.targets)
        case "build":
            build_everything()
        case "test" if arguments.tsan:
            return test_with_thread_sanitizer()
        case "test" if arguments.oldest_python:
            install.install_python("test", venv=OLDEST_VENV)
            build_everything(OLDEST_VENV)
            return run_oldest_python_tests()
        case "test":
            install.install_python("test", *(["models"] if arguments.models else []))
            install.install_packages(install.TEST_PACKAGES)
            extract_hip_headers()
            if arguments.models:
                extract_pjrt_headers()
            if arguments.sanitize:
                return test_with_sanitizers()
            build_everything()
            if arguments.aarch64:
                build_for_aarch64()
            extras = [
                f"--{flag}"
                for flag in ("aarch64", "models", "packaging", "scale")
                if getattr(arguments, flag)
            ]
            if arguments.all_node_cases:
                extras.append(f"--all-node-cases={arguments.all_node_cases}")
            return run_tests(extras)
        case "lint":
            return run_linters(arguments.paths)
        case "fuzz":
            install.install_python("test")
            return fuzz(arguments.only or FUZZERS, arguments.seconds)
        case command if command in DELEGATED:
            module, groups = DELEGATED[command]
            install.install_python("test", *groups)
            build_everything()
            return succeeds(PYTHON, "-m", module, *arguments.rest, env=TEST_PATH)
        case "install":
            install.install_packages(
                install.BUILD_PACKAGES
                + install.TEST_PACKAGES
                + install.LINT_PACKAGES
                + install.EXTRA_PACKAGES
            )
            install.install_python("build", "test", "lint")
            extract_hip_headers()
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if run_command(parse_arguments(sys.argv[1:])) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
