ingot_dialect(Stream stream TYPES ENUMS DEPS ingot-dialect-flow)
