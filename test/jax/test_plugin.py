"""JAX on Ingot's PJRT plugin. A process has one set of back ends, so each test starts its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PYTHON_FOLDER, STAND_IN, TIMEOUT_SECONDS

FOUR_GPUS = STAND_IN | {
    "INGOT_STANDIN_GPUS": "gfx942,gfx1100,gfx1100,gfx942",
    "INGOT_JAX_FLAGS": "--target-option=embed-bitcode=true",
}
MACHINES = {
    "local": {"INGOT_JAX_DEVICES": ",".join(["local-task"] * 4)},
    "hip": FOUR_GPUS,
    "cuda": FOUR_GPUS | {"INGOT_STANDIN_GPUS": ",".join(["sm_80"] * 4)},
}


@pytest.fixture
def python(tmp_path):
    """Runs Python as it would be with the wheel installed."""

    def run(*arguments, status=0, **variables):
        environment = {key: value for key, value in os.environ.items() if "JAX" not in key} | {
            "PYTHONPATH": str(PYTHON_FOLDER),
            "INGOT_JAX_CACHE": str(tmp_path / "cache"),
            **variables,
        }
        done = subprocess.run(
            [sys.executable, *arguments],
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "stand-in: " not in done.stdout + done.stderr
        return done

    return run


def run_checks(python, file, machine):
    variables = MACHINES[machine] | {"JAX_PLATFORMS": "ingot,cpu", "JAX_NUM_CPU_DEVICES": "4"}
    path = Path(__file__).with_name(file)
    python("-m", "pytest", "-q", "--capture=sys", "--tb=short", path, **variables)


@pytest.mark.parametrize(
    "machine", ["local", "hip", pytest.param("cuda", marks=pytest.mark.models)]
)
def test_four_devices(python, machine):
    run_checks(python, "plugin_checks.py", machine)


@pytest.mark.models
def test_every_program(python):
    run_checks(python, "plugin_programs.py", "local")


def test_leaves_jax_alone_unless_asked(python):
    done = python("-c", "import jax, sys; print(jax.default_backend(), 'ingot' in sys.modules)")
    assert (done.stdout, done.stderr) == ("cpu False\n", "")


def test_the_cache_outlives_the_process_and_the_line_numbers(python, tmp_path):
    program = "import jax; print(jax.device_count(), jax.jit(lambda x: x * 3)(2))"
    variables = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "ingot"}
    entries = []
    for lines in ("", "\n\n"):
        assert python("-c", lines + program, **variables).stdout == "2 6\n"
        entries.append([(path, path.stat().st_ino) for path in (tmp_path / "cache").iterdir()])
    assert len(entries[0]) == 1
    assert entries[0] == entries[1]


def test_exits_with_work_in_flight(python):
    program = "import jax.numpy as jnp\nx = jnp.ones(999)\nfor _ in range(50): x = x + x"
    python("-c", program, JAX_PLATFORMS="ingot", **FOUR_GPUS)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"INGOT_STANDIN_FAULT": "kernel"}, "hip://0 failed at or after kernel"),
        ({"INGOT_STANDIN_FAULT": "allocation"}, "RESOURCE_EXHAUSTED"),
        ({"INGOT_JAX_DEVICES": "hip://7"}, "hip://7"),
        ({"INGOT_JAX_CACHE_MIB": "lots"}, "INGOT_JAX_CACHE_MIB is 'lots'"),
    ],
)
def test_a_failure_is_an_exception(python, variables, message):
    program = "import jax.numpy as jnp; print(jnp.sin(jnp.arange(999.0)))"
    done = python("-c", program, status=1, JAX_PLATFORMS="ingot", **FOUR_GPUS | variables)
    assert message in done.stderr
