# Built by the target `benchmarks`, and run by bench/run. A peer that is not installed is left out.
find_package(benchmark REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_compile_definitions(NDEBUG)

add_executable(workload EXCLUDE_FROM_ALL workload.cc)
target_link_libraries(workload PRIVATE weft::weft)

add_executable(crowds EXCLUDE_FROM_ALL crowds.cc)
target_link_libraries(crowds PRIVATE weft::weft Threads::Threads)

add_executable(start_cost EXCLUDE_FROM_ALL start_cost.cc)
target_link_libraries(start_cost PRIVATE weft::weft)

add_executable(diff_workload EXCLUDE_FROM_ALL diff_workload.cc)
target_link_libraries(diff_workload PRIVATE weft::weft OpenCL::OpenCL Threads::Threads)

add_executable(foreign_trace EXCLUDE_FROM_ALL foreign_trace.cc)
target_link_libraries(foreign_trace PRIVATE weft_base)

add_executable(replay_perf EXCLUDE_FROM_ALL replay_perf.cc)
target_link_libraries(replay_perf PRIVATE weft_symbols)

add_executable(stack_load EXCLUDE_FROM_ALL stack_load.c)
target_link_libraries(stack_load PRIVATE Threads::Threads)

add_executable(scope_cost EXCLUDE_FROM_ALL scope_cost.cc weft_scopes.cc)
target_link_libraries(scope_cost PRIVATE weft::weft weft_format benchmark::benchmark)

pkg_check_modules(lttng IMPORTED_TARGET lttng-ust)
if(lttng_FOUND)
  target_sources(scope_cost PRIVATE lttng_scopes.cc)
  target_include_directories(scope_cost PRIVATE .)
  target_link_libraries(scope_cost PRIVATE PkgConfig::lttng)
endif()

set(WEFT_TRACY_DIR "" CACHE PATH "Where conda-forge's tracy-profiler-client is installed")
if(WEFT_TRACY_DIR AND EXISTS ${WEFT_TRACY_DIR}/lib/libTracyClient.so)
  target_sources(scope_cost PRIVATE tracy_scopes.cc)
  target_include_directories(scope_cost SYSTEM PRIVATE ${WEFT_TRACY_DIR}/include/tracy)
  target_link_libraries(scope_cost PRIVATE ${WEFT_TRACY_DIR}/lib/libTracyClient.so)
endif()

if(TARGET weft_package)
  add_library(nothing MODULE EXCLUDE_FROM_ALL nothing.c)
  target_include_directories(nothing SYSTEM PRIVATE ${PYTHON_INCLUDE_DIR})
  set_target_properties(nothing PROPERTIES
    PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(nothing weft_package)
endif()

add_custom_target(benchmarks)
add_dependencies(benchmarks workload crowds diff_workload foreign_trace replay_perf scope_cost
                 stack_load start_cost)
foreach(program nothing ordinary opencl_empty_commands onnx_service old_onnx_service)
  if(TARGET ${program})
    add_dependencies(benchmarks ${program})
  endif()
endforeach()

add_subdirectory(unseen)
add_subdirectory(unmodified)
add_subdirectory(what_if)
