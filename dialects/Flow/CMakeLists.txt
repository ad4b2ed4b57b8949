ingot_dialect(Flow flow ATTRS DEPS ingot-dialect-util)
