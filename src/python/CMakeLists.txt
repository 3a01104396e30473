# The Python package. The build tree has it as python/weft, ready to import, and the component
# `python` installs it as it goes into a wheel.
if(NOT PYTHON_INCLUDE_DIR)
  message(STATUS "No Python package, for want of Python.h; install libpython3-dev")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/weft)
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
add_custom_target(weft_package)

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/weft/*.*)
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
install(FILES ${files} DESTINATION weft ${in_wheel})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/packaging/NOTICE
        DESTINATION licenses ${in_wheel})

# Builds the current folder NAME into the module weft._NAME, as the target weft_package_NAME. It
# keeps to the stable ABI of 3.10, and exports only its PyInit function.
function(weft_add_python_module)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set(target weft_package_${name})
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: PyInit__${name}; local: *; };\n")
  add_library(${target} MODULE ${arg_SOURCES})
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN=)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${PYTHON_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  # A needless libstdc++ would be the system's, which is too old for what conda's Python imports next.
  target_link_options(${target} PRIVATE
    LINKER:--as-needed LINKER:--gc-sections LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME _${name} SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
    LINK_DEPENDS ${exports})
  install(TARGETS ${target} LIBRARY DESTINATION weft ${in_wheel})
  add_dependencies(weft_package ${target})
endfunction()

add_subdirectory(record)
add_subdirectory(analysis)
