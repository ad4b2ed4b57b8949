"""Small JAX programs. Each is a function and its arguments, and is checked against XLA."""

from programs import control, gradients, indexing, neural, numeric, primitives, sampling

FAMILIES = [numeric, indexing, primitives, neural, sampling, gradients, control]
PROGRAMS = {
    f"{family.__name__.rpartition('.')[2]}-{name}": program
    for family in FAMILIES
    for name, program in family.PROGRAMS.items()
}
