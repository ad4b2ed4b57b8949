add_subdirectory(standin)
add_subdirectory(unit)

if(INGOT_BUILD_COMPILER)
  find_program(INGOT_LIT lit HINTS "$ENV{HOME}/.cache/ingot/venv/bin" "${LLVM_TOOLS_BINARY_DIR}")
  configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  add_test(NAME lit COMMAND "${INGOT_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}")
endif()
