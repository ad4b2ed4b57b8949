"""Times Ingot beside its peers. Run it with `./dev bench`."""
