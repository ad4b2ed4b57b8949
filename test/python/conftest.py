from importlib.util import find_spec

# `./dev` builds the package, and plain CMake does only with -DINGOT_BUILD_PYTHON=ON.
collect_ignore_glob = [] if find_spec("ingot") else ["test_*.py"]
