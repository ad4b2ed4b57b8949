ingot_dialect(NN nn DEPS ingot-dialect-util)
