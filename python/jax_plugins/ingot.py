"""JAX imports this at start-up. Ingot itself is loaded only if JAX_PLATFORMS names it."""

import jax


def initialize() -> None:
    if "ingot" in (jax.config.jax_platforms or "").split(","):
        from ingot import _jax_plugin

        _jax_plugin.register()
