set(WEFT_ONNX_MODELS_DIR "" CACHE PATH "A folder in which the Python package onnx is installed")
file(GLOB models ${WEFT_ONNX_MODELS_DIR}/lib/python3*/site-packages/onnx/backend/test/data/light)
find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ${WEFT_ONNXRUNTIME_DIR}/lib)

weft_add_test(onnx SOURCES adapter_test.cc loading_test.cc onnx_test.cc NEEDS weft_cli)

if(NOT TARGET weft_onnx OR NOT ONNXRUNTIME_LIBRARY OR NOT models)
  target_compile_definitions(onnx_test PRIVATE ONNXRUNTIME_LIBRARY="" ONNX_MODELS="")
  return()
endif()
list(GET models 0 models)
target_compile_definitions(onnx_test PRIVATE
  ONNXRUNTIME_LIBRARY="${ONNXRUNTIME_LIBRARY}" ONNX_MODELS="${models}")

add_executable(onnx_run run.cc)
add_executable(onnx_scenario scenario.cc)
add_executable(onnx_loader loader.c)
add_library(onnx_plugin MODULE plugin.c)
add_library(onnx_wrapper MODULE wrapper.c)
foreach(target onnx_run onnx_scenario onnx_loader onnx_plugin)
  target_include_directories(${target} SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
endforeach()
# By -L, so that the linker takes the libstdc++ beside the runtime, which is newer than Debian's.
cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH library_dir)
foreach(target onnx_run onnx_scenario onnx_plugin)
  target_link_directories(${target} PRIVATE ${library_dir})
  target_link_libraries(${target} PRIVATE onnxruntime)
endforeach()
# Also when a sanitizer asks for libstdc++ first.
target_link_options(onnx_loader PRIVATE LINKER:--disable-new-dtags,-rpath,${library_dir})
target_link_libraries(onnx_scenario PRIVATE weft::weft Threads::Threads)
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

add_dependencies(onnx_test onnx_run onnx_scenario onnx_loader onnx_plugin onnx_wrapper)
