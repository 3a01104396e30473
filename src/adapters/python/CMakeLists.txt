# Python.h includes a pyconfig.h with the sizes of types, so a board needs that of its own architecture.
if(WEFT_SYSROOT)
  find_path(PYTHON_CONFIG_DIR ${WEFT_TRIPLET}/python3.11/pyconfig.h
            PATHS ${WEFT_SYSROOT}/usr/include NO_DEFAULT_PATH)
endif()

weft_add_adapter(
  TITLE Python
  LIBRARY python3.
  SOURCES collections.cc entry.cc gil.cc imports.cc scripts.cc thread_names.cc
  STAND_INS stand_ins.cc
  HEADERS ${PYTHON_INCLUDE_DIR} ${PYTHON_CONFIG_DIR}
  REMEDY "install libpython3-dev, and build Weft again")
if(NOT TARGET weft_python)
  return()
endif()

# At the exit, CPython ends a daemon thread by unwinding it, without the GIL. No destructor may run.
target_compile_options(weft_python PRIVATE -fno-exceptions)
# With the old kind of search path, the interpreter's counts too. So conda's Python gets conda's
# libgcc_s, which its packages need, and not the system's older one.
target_link_options(weft_python PRIVATE LINKER:--disable-new-dtags)
target_compile_definitions(weft_python PRIVATE WEFT_SCRIPTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# The compiler does not tell that a file includes a script.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS *.py)
add_custom_command(OUTPUT scripts.stamp.h COMMAND ${CMAKE_COMMAND} -E touch scripts.stamp.h
                   DEPENDS ${scripts})
target_sources(weft_python PRIVATE scripts.stamp.h)
target_include_directories(weft_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_subdirectory(torch)
add_subdirectory(onnxruntime)
add_subdirectory(probes)
