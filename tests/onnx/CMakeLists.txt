set(WEFT_ONNX_MODELS_DIR "" CACHE PATH "A folder in which the Python package onnx is installed")
set(WEFT_OLD_ONNXRUNTIME_DIR "" CACHE PATH "As WEFT_ONNXRUNTIME_DIR, for a runtime before 1.25")
file(GLOB models ${WEFT_ONNX_MODELS_DIR}/lib/python3*/site-packages/onnx/backend/test/data/light)
find_library(runtime onnxruntime HINTS ${WEFT_ONNXRUNTIME_DIR}/lib NO_CACHE)
find_library(old_runtime onnxruntime PATHS ${WEFT_OLD_ONNXRUNTIME_DIR}/lib NO_DEFAULT_PATH NO_CACHE)
find_path(old_headers onnxruntime_c_api.h PATHS ${WEFT_OLD_ONNXRUNTIME_DIR}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_DEFAULT_PATH NO_CACHE)

weft_add_test(onnx SOURCES adapter_test.cc loading_test.cc onnx_test.cc service_test.cc
              NEEDS weft_cli)

if(NOT TARGET weft_onnx OR NOT runtime OR NOT old_runtime OR NOT old_headers OR NOT models)
  target_compile_definitions(onnx_test PRIVATE ONNXRUNTIME_LIBRARY="" ONNX_MODELS="")
  return()
endif()
list(GET models 0 models)
target_compile_definitions(onnx_test PRIVATE
  ONNXRUNTIME_LIBRARY="${runtime}" ONNX_MODELS="${models}")

function(weft_link_onnxruntime target headers library)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  # By -L, so that the linker takes the libstdc++ beside the runtime, which is newer than Debian's.
  cmake_path(GET library PARENT_PATH folder)
  target_link_directories(${target} PRIVATE ${folder})
  target_link_libraries(${target} PRIVATE onnxruntime)
endfunction()

# onnx_NAME and old_onnx_NAME: the same program, with each runtime.
set(programs run scenario service)
pkg_check_modules(gstreamer_core IMPORTED_TARGET gstreamer-1.0)
if(gstreamer_core_FOUND)
  list(APPEND programs pipeline)
endif()
foreach(name ${programs})
  add_executable(onnx_${name} ${name}.cc)
  add_executable(old_onnx_${name} ${name}.cc)
  weft_link_onnxruntime(onnx_${name} ${ONNXRUNTIME_INCLUDE_DIR} ${runtime})
  weft_link_onnxruntime(old_onnx_${name} ${old_headers} ${old_runtime})
  add_dependencies(onnx_test onnx_${name} old_onnx_${name})
endforeach()
foreach(target onnx_scenario old_onnx_scenario)
  target_link_libraries(${target} PRIVATE weft::weft Threads::Threads)
endforeach()
if(gstreamer_core_FOUND)
  target_link_libraries(onnx_pipeline PRIVATE PkgConfig::gstreamer_core)
  target_link_libraries(old_onnx_pipeline PRIVATE PkgConfig::gstreamer_core)
endif()

add_executable(onnx_loader loader.c)
add_library(onnx_plugin MODULE plugin.c)
add_library(onnx_wrapper MODULE wrapper.c)
target_include_directories(onnx_loader SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
weft_link_onnxruntime(onnx_plugin ${ONNXRUNTIME_INCLUDE_DIR} ${runtime})
cmake_path(GET runtime PARENT_PATH library_dir)
# Also when a sanitizer asks for libstdc++ first.
target_link_options(onnx_loader PRIVATE LINKER:--disable-new-dtags,-rpath,${library_dir})
target_compile_options(onnx_plugin PRIVATE -O2)

# The same in every preset, whatever its sanitizer.
function(weft_add_bystander name)
  add_executable(bystander_${name} bystander.c)
  target_compile_options(bystander_${name} PRIVATE -fno-sanitize=all ${ARGN})
  target_link_options(bystander_${name} PRIVATE -fno-sanitize=all ${ARGN})
  add_dependencies(onnx_test bystander_${name})
endfunction()
weft_add_bystander(plain)
weft_add_bystander(static -static -DSTATIC)
weft_add_bystander(asan -fsanitize=address)
weft_add_bystander(asan_options -fsanitize=address -DOWN_ASAN_OPTIONS)
weft_add_bystander(tsan -fsanitize=thread)

add_dependencies(onnx_test onnx_loader onnx_plugin onnx_wrapper)
