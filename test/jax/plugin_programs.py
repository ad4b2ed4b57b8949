"""What test_plugin.py runs to check every one of the programs through the plugin."""

import jax
import pytest

from programs import PROGRAMS
from routes import assert_same, run_on


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    program = PROGRAMS[name]
    with jax.enable_x64(hasattr(program[0], "is_wide")):
        assert_same(run_on("ingot", *program), run_on("cpu", *program))
