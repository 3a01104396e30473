set(preload_dir ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}/preload)

# preload/libweft-<name>.so, with a link to it for each of PLATFORMS. Every child loads it, so it
# is never sanitised.
function(weft_add_preload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PLATFORMS;FLAGS")
  set(target weft_preload_${name})
  add_library(${target} MODULE ${arg_SOURCES})
  target_compile_options(${target} PRIVATE -fno-sanitize=all ${arg_FLAGS})
  target_link_options(${target} PRIVATE -fno-sanitize=all ${arg_FLAGS})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME weft-${name} LIBRARY_OUTPUT_DIRECTORY ${preload_dir} LINKER_LANGUAGE C)
  # So that whoever builds a recorder gets what it loads.
  add_dependencies(weft_agent ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${WEFT_ADAPTER_DIR}/preload)
  file(MAKE_DIRECTORY ${preload_dir})
  foreach(platform ${arg_PLATFORMS})
    file(CREATE_LINK libweft-${name}.so ${preload_dir}/libweft-${platform}.so SYMBOLIC)
    install(FILES ${preload_dir}/libweft-${platform}.so DESTINATION ${WEFT_ADAPTER_DIR}/preload)
  endforeach()
endfunction()

# The platforms are all that glibc's loader puts for $PLATFORM on x86.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(native_platforms x86_64 haswell xeon_phi)
  weft_add_preload(i686 SOURCES nothing.c PLATFORMS i586 FLAGS -m32 -nostdlib)
endif()
weft_add_preload(native SOURCES entry.cc imports.cc loader.cc PLATFORMS ${native_platforms})

target_include_directories(weft_preload_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Its dlsym needs the tail call that -O2 makes. The rest keeps it from needing anything of the C++
# runtime, or anything that musl lacks.
target_compile_options(weft_preload_native PRIVATE
  -O2 -fno-builtin -fno-exceptions -fno-rtti -fno-stack-protector -U_FORTIFY_SOURCE
  -U_GLIBCXX_ASSERTIONS ${WEFT_INLINE_ATOMICS})
target_link_libraries(weft_preload_native PRIVATE ${CMAKE_DL_LIBS})
target_link_options(weft_preload_native PRIVATE
  LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_preload_native PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
weft_link_for_old_glibc(weft_preload_native)
