from importlib.util import find_spec

# `./dev` builds the package, and plain CMake does only with -DINGOT_BUILD_PYTHON=ON.
collect_ignore_glob = [] if find_spec("ingot") and find_spec("jax") else ["test_*.py"]
# Only `./dev test --models` installs Flax.
collect_ignore = [] if find_spec("flax") else ["test_jax_training.py"]
