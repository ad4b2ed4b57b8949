"""Real models, exported or downloaded once and kept outside the checkout."""

import hashlib
import subprocess
import sys
from pathlib import Path

from cache import make_once
from devtools.workspace import CACHE, CONSTRAINTS
from harness import Case

SUPPORT = Path(__file__).parent


def exported(name: str, *flags: str) -> Case:
    """The zoo's model of that name. A change to the zoo or to a pinned version exports it anew."""
    sources = [*sorted(SUPPORT.glob("zoo/*.py")), CONSTRAINTS]
    version = hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    folder = CACHE / "models" / version / "".join([name, *flags])

    def export(scratch: Path) -> Path:
        # In a process of its own, so that PyTorch's threads never disturb a benchmark.
        command = [sys.executable, "-m", "zoo", str(scratch), name, *flags]
        done = subprocess.run(command, cwd=SUPPORT, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"exporting {name} failed:\n{done.stderr}")
        return scratch / name

    make_once(folder, export)
    return Case(folder)


def published(repository: str, path: str) -> Path:
    # Imported here because pytest collects the tests that use this even without --models.
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, path))


def pretrained_minilm(variant: str = "model") -> Path:
    """One of all-MiniLM-L6-v2's ONNX files, as published."""
    return published("Xenova/all-MiniLM-L6-v2", f"onnx/{variant}.onnx")
