"""Runs clang-tidy, skipping the files that passed before with the same content."""

import hashlib
import json
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from devtools.build import build, header_targets
from devtools.workspace import BUILD, CACHE, JOBS, ROOT, announce

CLANG_TIDY = "clang-tidy-22"
PLUGIN = "ingot-tidy-scope"
PASSED = CACHE / "tidy"
INCLUDE = re.compile(rb'^\s*#?\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FLAG = re.compile(r'(?:^|\s)-(?:I|isystem)\s*(?:"([^"]+)"|(\S+))')


@cache
def included_names(path: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(path.read_bytes())]


@cache
def tool_version() -> bytes:
    # Only the version's own line: another names the host's processor.
    banner = subprocess.check_output([CLANG_TIDY, "--version"])
    return next(line for line in banner.splitlines() if b"version" in line)


@cache
def find_gcc_directory() -> Path:
    """The GCC whose C++ library Clang compiles against. clang-tidy does not read the configuration
    file that may select it, and would mix another's headers with the precompiled header."""
    libgcc = subprocess.check_output(["clang++-22", "-print-libgcc-file-name"], text=True)
    return Path(libgcc.strip()).parent


@dataclass(frozen=True)
class Unit:
    """A source file and the command that compiles it."""

    source: Path
    command: str

    def project_files(self) -> set[Path]:
        """The source, and every header of the checkout that it may include, generated or not."""
        folders = [Path(quoted or bare) for quoted, bare in INCLUDE_FLAG.findall(self.command)]
        folders = [folder for folder in folders if folder.is_relative_to(ROOT)]
        found, pending = {self.source}, [self.source]
        while pending:
            file = pending.pop()
            for name in included_names(file):
                candidates = (folder / name for folder in (file.parent, *folders))
                header = next((path.resolve() for path in candidates if path.is_file()), None)
                if header and header not in found:
                    found.add(header)
                    pending.append(header)
        return found

    def stamp(self) -> Path:
        """Names all that the verdict depends on, but not the place of the checkout."""
        settings = {folder / ".clang-tidy" for folder in self.source.parents}
        settings = {path for path in settings if path.is_relative_to(ROOT) and path.exists()}
        parts = [tool_version(), self.command.encode()]
        parts += [path.read_bytes() for path in sorted(self.project_files() | settings)]
        return PASSED / hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def select_units(files: Sequence[Path]) -> list[Unit]:
    """The units that cover `files`. A header is checked through one source that includes it."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    units = {Path(e["file"]): Unit(Path(e["file"]), e["command"]) for e in entries}
    units = {path: unit for path, unit in units.items() if not path.is_relative_to(BUILD)}
    selected = [units[file] for file in files if file in units]
    covered = {file for unit in selected for file in unit.project_files()}
    for file in files:
        if file in covered:
            continue
        nearest_first = sorted(units.values(), key=lambda unit: unit.source.stem != file.stem)
        if user := next((unit for unit in nearest_first if file in unit.project_files()), None):
            selected.append(user)
            covered |= user.project_files()
        elif file.suffix != ".h":
            print(f"note: nothing builds {file.relative_to(ROOT)}, so clang-tidy skips it")
    return selected


def check(unit: Unit) -> bool:
    stamp = unit.stamp()
    flags = ["--quiet", f"--load={BUILD}/lib/lib{PLUGIN}.so", f"-p={BUILD}"]
    flags.append(f"--extra-arg=--gcc-install-dir={find_gcc_directory()}")
    command = [CLANG_TIDY, *flags, str(unit.source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    report = "" if done.returncode == 0 else f" FAILED\n{done.stdout}{done.stderr}"
    print(f"{unit.source.relative_to(ROOT)}{report}", flush=True)
    return done.returncode == 0


def run_clang_tidy(files: Sequence[Path]) -> bool:
    build(PLUGIN, *header_targets())
    units = select_units(files)
    stale = [unit for unit in units if not unit.stamp().exists()]
    announce(f"clang-tidy: {len(stale)} to check, {len(units) - len(stale)} unchanged")
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(check, stale))
    return all(verdicts)
