ingot_dialect(VM vm TYPES)
