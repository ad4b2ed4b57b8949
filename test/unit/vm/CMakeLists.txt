ingot_unit_tests(vm-tests DEPS ingot-runtime-objects)
