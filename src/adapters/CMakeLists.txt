set(adapters opencl onnx gstreamer python)

# Builds the current folder NAME into libweft-NAME.so, with the exports in its exports.map, and
# enters it in the tables of the recorder and the preload.
#
#   TITLE      what messages call the library that it traces
#   LIBRARY    how the name of that library's file begins
#   SOURCES    the adapter
#   STAND_INS  its part of the preload, which defines NAME_hook; see preload/hook.h
#   HEADERS    the folders of the library's headers. If one was not found, nothing is built, and
#   REMEDY     is what weft doctor advises
#
# For a library that can load the adapter itself:
#
#   VARIABLES  the lists in the environment that tell it to
#   ENTRY      the adapter's function that it then looks up
#   FILES      the names under which programs open it, for weft doctor to try
function(weft_add_adapter)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "TITLE;LIBRARY;REMEDY;ENTRY"
                        "SOURCES;HEADERS;STAND_INS;VARIABLES;FILES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  foreach(list VARIABLES FILES)
    list(TRANSFORM arg_${list} REPLACE ".+" "\"\\0\"")
    list(JOIN arg_${list} ", " arg_${list})
  endforeach()
  set(is_built true)
  if(arg_HEADERS MATCHES "-NOTFOUND(;|$)")
    set(is_built false)
  endif()
  set_property(GLOBAL APPEND_STRING PROPERTY WEFT_ADAPTER_TABLE
    "{.title = \"${arg_TITLE}\", .file = \"libweft-${name}.so\", .library = \"${arg_LIBRARY}\",
      .is_built = ${is_built}, .remedy = \"${arg_REMEDY}\", .variables = {${arg_VARIABLES}},
      .entry = \"${arg_ENTRY}\", .library_files = {${arg_FILES}}},\n")
  if(NOT is_built)
    message(STATUS "No ${arg_TITLE} adapter, for want of its headers; ${arg_REMEDY}")
    return()
  endif()

  set(target weft_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} MODULE ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${arg_HEADERS})
  # It does not link the library, since it serves the program's copy.
  target_link_libraries(${target} PRIVATE weft::weft)
  # The program may bring an older libstdc++, and the library may call back after dlclose. By the
  # soname, the preload finds a copy that is open already.
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:-z,nodelete LINKER:--gc-sections
                      LINKER:-soname,libweft-${name}.so LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME weft-${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}
    LINK_DEPENDS ${exports}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/..")
  weft_link_for_old_glibc(${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${WEFT_ADAPTER_DIR})
  # So that whoever builds a recorder gets what it loads.
  add_dependencies(weft_agent ${target})

  if(arg_STAND_INS)
    target_sources(weft_preload_native PRIVATE ${arg_STAND_INS})
    target_include_directories(weft_preload_native SYSTEM PRIVATE ${arg_HEADERS})
    set_property(GLOBAL APPEND PROPERTY WEFT_PRELOAD_HOOKS ${name}_hook)
  endif()
endfunction()

foreach(folder preload ${adapters})
  add_subdirectory(${folder})
endforeach()

get_property(hooks GLOBAL PROPERTY WEFT_PRELOAD_HOOKS)
list(JOIN hooks , hooks)
target_compile_definitions(weft_preload_native PRIVATE WEFT_HOOKS=${hooks})

get_property(table GLOBAL PROPERTY WEFT_ADAPTER_TABLE)
file(CONFIGURE OUTPUT adapter_table.inc CONTENT "@table@" @ONLY)
set_property(SOURCE ../capture/adapters.cc TARGET_DIRECTORY weft_capture
             PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
