"""Extracts the vendors' headers that test/headers compares Ingot's own declarations with.

Their packages are not installed: one would put a second HIP runtime on the loader's path, and the
other is all of TensorFlow.
"""

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from devtools.workspace import CONSTRAINTS, HEADERS, PYTHON, announce, run


def extract_hip_headers() -> None:
    destination = HEADERS / "hip"
    if destination.exists() or not shutil.which("apt-get"):
        return
    announce("Downloading HIP's headers")
    HEADERS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HEADERS) as directory:
        command = ["apt-get", "-q", "download", "libamdhip64-dev"]
        if subprocess.run(command, cwd=directory, check=False).returncode != 0:
            raise SystemExit("error: cannot download libamdhip64-dev; run apt-get update")
        run("dpkg-deb", "--extract", next(Path(directory).glob("*.deb")), directory)
        Path(directory, "usr/include").rename(destination)


def extract_pjrt_headers() -> None:
    destination = HEADERS / "pjrt"
    if destination.exists():
        return
    announce("Downloading PJRT's headers")
    HEADERS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HEADERS) as directory:
        flags = ["--quiet", "--no-deps", "-c", str(CONSTRAINTS), "--dest", directory]
        run(PYTHON, "-m", "pip", "download", *flags, "tensorflow-cpu")
        with zipfile.ZipFile(next(Path(directory).glob("*.whl"))) as wheel:
            prefix = "tensorflow/include/xla/pjrt/c/"
            wheel.extractall(directory, [n for n in wheel.namelist() if n.startswith(prefix)])
        Path(directory, "tensorflow/include").rename(destination)
