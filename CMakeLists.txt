cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A system-level tracer for machines with AI accelerators")

# As part of another project, only the SDK is built, and it needs no other library.
option(WEFT_BUILD_TOOLS "Build the weft command, the adapters and the examples"
       ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BOARD_ONLY "Of those, only the agent and the adapters" OFF)
option(WEFT_BUILD_TESTS "Build the tests" OFF)
option(WEFT_BUILD_BENCH "Build the benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Targets.cmake)
include(cmake/OldGlibc.cmake)

add_subdirectory(src/format)
add_subdirectory(src/sdk)
add_subdirectory(src/firmware)

if(WEFT_BUILD_TOOLS)
  include(cmake/Dependencies.cmake)
  foreach(folder base symbols config device capture remote trace import export analysis)
    add_subdirectory(src/${folder})
  endforeach()
  if(NOT WEFT_BOARD_ONLY)
    add_subdirectory(src/report)
    if(grpc_FOUND AND PROTOC AND GRPC_CPP_PLUGIN)
      add_subdirectory(src/control)
    else()
      message(STATUS "No weft serve or weft ctl; they need grpc++ and its protoc plugin")
    endif()
    foreach(example infer neighbour npu)
      add_subdirectory(examples/${example})
    endforeach()
  endif()
  add_subdirectory(src/cli)
  add_subdirectory(packaging)
  add_subdirectory(src/adapters)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(WEFT_BUILD_BENCH)
  add_subdirectory(bench)
endif()

if(CMAKE_UNITY_BUILD)
  include(cmake/Unity.cmake)
  weft_unite_folders(${PROJECT_SOURCE_DIR})
endif()
