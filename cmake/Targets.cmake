set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_C_STANDARD 99)
# Writers and readers see the same shared words as headers and as records.
add_compile_options(-fno-strict-aliasing)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${WEFT_WERROR}>:-Werror>)
add_compile_definitions(_FILE_OFFSET_BITS=64)

# The build tree is laid out like an installation, so `weft` finds its adapters in one way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(WEFT_ADAPTER_DIR ${CMAKE_INSTALL_LIBDIR}/weft)

# One folder of src/ as the static library weft_<name>.
function(weft_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(weft_${name} STATIC ${arg_SOURCES})
  target_include_directories(weft_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weft_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  # The Python package links them into a shared library.
  if(NOT WEFT_BOARD_ONLY)
    set_target_properties(weft_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(weft_${name} PRIVATE -fno-semantic-interposition)
  endif()
endfunction()
