add_library(weft_onnx MODULE
  entry.cc hidden_profile.cc model.cc operators.cc option_hooks.cc profile_event.cc profiler.cc
  run_hooks.cc session_hooks.cc sessions.cc table_copy.cc)
target_include_directories(weft_onnx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_onnx SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(weft_onnx PRIVATE weft::weft)
# It links no runtime, since it serves the program's. That may bring an older libstdc++.
target_link_options(weft_onnx PRIVATE -static-libstdc++ LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_onnx PROPERTIES
  OUTPUT_NAME weft-onnx
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/..")
install(TARGETS weft_onnx LIBRARY DESTINATION ${WEFT_ADAPTER_DIR})

set(preload_dir ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}/preload)

# preload/libweft-<name>.so, with a link to it for each of PLATFORMS. Every child loads it, so it
# is never sanitised. Its dlsym needs the tail call that -O2 makes.
function(weft_add_preload name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PLATFORMS;FLAGS;LIBRARIES")
  set(target weft_preload_${name})
  add_library(${target} MODULE ${source})
  target_compile_options(${target} PRIVATE -O2 -fno-builtin -fno-sanitize=all ${arg_FLAGS})
  target_link_options(${target} PRIVATE -fno-sanitize=all ${arg_FLAGS})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME weft-${name} LIBRARY_OUTPUT_DIRECTORY ${preload_dir} C_VISIBILITY_PRESET hidden)
  add_dependencies(weft_onnx ${target})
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
  weft_add_preload(i686 preload_32.c PLATFORMS i586 FLAGS -m32 -nostdlib)
endif()
weft_add_preload(native preload.c PLATFORMS ${native_platforms} LIBRARIES ${CMAKE_DL_LIBS})
