"""Builds with the sanitizers, each in a folder of its own, and tests or fuzzes there."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from devtools.build import build, build_everything
from devtools.install import EXTRA_PACKAGES, install_packages
from devtools.testing import run_tests
from devtools.workspace import BUILD, CACHE, JOBS, PYTHON, ROOT, TEST_PATH, announce, run, succeeds

FUZZERS = ["arrays", "modules", "onnx", "syntax", "weights"]
SANITIZED = BUILD / "sanitize"
# Debian's LLVM has no assertions, but those in its headers work.
FLAGS = (
    "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=function,vptr "
    "-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1"
)
ENVIRONMENT = {
    # LLVM's allocators would poison memory that its libraries then use, and in the stand-in it
    # replaces a thread's signal stack. Tests ask for more memory than there is, and expect to be
    # told so. A status of 1 would pass for a refusal.
    "ASAN_OPTIONS": (
        "allow_user_poisoning=0 use_sigaltstack=0 allocator_may_return_null=1 exitcode=86"
    ),
    "UBSAN_OPTIONS": "print_stacktrace=1 exitcode=86",
    "ASAN_SYMBOLIZER_PATH": "/usr/bin/llvm-symbolizer-22",
}


def build_sanitized(*targets: str) -> None:
    install_packages(EXTRA_PACKAGES)
    options = {"INGOT_FUZZ": "ON"}
    for language in ("C", "CXX"):
        options |= {f"CMAKE_{language}_FLAGS": FLAGS, f"CMAKE_{language}_FLAGS_RELEASE": "-O1"}
    build(*targets, folder=SANITIZED, changes=options)


def test_with_sanitizers() -> bool:
    """Python itself has no sanitizers, so the tests that load Ingot into it are left out."""
    build_everything()
    build_sanitized()
    folders = [f"test/{name}" for name in ("compatibility", "differential", "e2e", "fuzz", "onnx")]
    return run_tests([*folders, "-m", "not unsanitized"], SANITIZED, ENVIRONMENT)


def test_with_thread_sanitizer() -> bool:
    """Runs the runtime's tests, the drivers' among them."""
    install_packages(EXTRA_PACKAGES)
    folder = BUILD / "tsan"
    options = {"INGOT_BUILD_COMPILER": "OFF", "CMAKE_CXX_FLAGS": "-fsanitize=thread -g1"}
    build("ingot-standin", "ingot-runtime-tests", folder=folder, changes=options)
    announce("ThreadSanitizer")
    # The tests ask for more memory than there is, and expect to be told so.
    env = {"TSAN_OPTIONS": "halt_on_error=1 allocator_may_return_null=1"}
    return succeeds(folder / "test/unit/runtime/ingot-runtime-tests", "--gtest_brief=1", env=env)


def run_fuzzer(name: str, seconds: int) -> bool:
    corpus, findings = CACHE / "fuzz" / name, ROOT / "test/fuzz/findings" / name
    log = SANITIZED / f"fuzz-{name}.log"
    run(PYTHON, "-m", "fuzz_seeds", name, corpus, env=TEST_PATH)
    findings.mkdir(parents=True, exist_ok=True)
    flags = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={findings}/"]
    program = SANITIZED / f"test/fuzz/ingot-fuzz-{name}"
    is_clean = succeeds(program, *flags, corpus, env=ENVIRONMENT, log=log)
    print(f"{name}: {log.read_text(errors='replace').splitlines()[-1]} ({log})", flush=True)
    return is_clean


def fuzz(names: Sequence[str], seconds: int) -> bool:
    build_sanitized(*(f"ingot-fuzz-{name}" for name in names))
    announce(f"Fuzzing {', '.join(names)} for {seconds} s each")
    with ThreadPoolExecutor(JOBS) as pool:
        return all(list(pool.map(run_fuzzer, names, [seconds] * len(names))))
