cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A system-level tracer for machines with AI accelerators")

# As part of another project, only the SDK is built, and it needs no other library.
option(WEFT_BUILD_TOOLS "Build the weft command, the adapters and the examples"
       ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_TESTS "Build the tests" OFF)
option(WEFT_BUILD_BENCH "Build the benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(src/format)
add_subdirectory(src/sdk)

if(WEFT_BUILD_TOOLS)
  include(cmake/Dependencies.cmake)
  foreach(folder base config capture trace import export analysis cli adapters/opencl)
    add_subdirectory(src/${folder})
  endforeach()
  add_subdirectory(src/import/text)
  add_subdirectory(src/export/text)
  if(ONNXRUNTIME_INCLUDE_DIR)
    add_subdirectory(src/adapters/onnx)
    # So that whoever builds the command gets the adapter that it loads.
    add_dependencies(weft_cli weft_onnx)
  else()
    message(STATUS "No ONNX Runtime adapter; name the runtime's folder in WEFT_ONNXRUNTIME_DIR")
  endif()
  add_subdirectory(examples/infer)
  add_subdirectory(examples/neighbour)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(WEFT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
