ingot_dialect(HAL hal ATTRS TYPES DEPS ingot-dialect-util)
