# Defines Ingot::Runtime, Ingot::RuntimeStatic and, unless only the runtime was built,
# Ingot::Compiler. They are also the components. Each tool is a target, as Ingot::ingot-compile is.
include("${CMAKE_CURRENT_LIST_DIR}/IngotTargets.cmake")

foreach(_ingot_component IN LISTS Ingot_FIND_COMPONENTS)
  if(TARGET Ingot::${_ingot_component})
    set(Ingot_${_ingot_component}_FOUND TRUE)
  elseif(Ingot_FIND_REQUIRED_${_ingot_component})
    set(Ingot_FOUND FALSE)
    set(Ingot_NOT_FOUND_MESSAGE "This installation of Ingot has no ${_ingot_component}.")
  endif()
endforeach()
