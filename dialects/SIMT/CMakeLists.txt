ingot_dialect(SIMT simt ATTRS)
