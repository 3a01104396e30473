add_library(count_enqueues MODULE count_enqueues.c)
add_library(timer_layer MODULE timer_layer.c)
add_library(counting_layer MODULE counting_layer.c)
add_executable(opencl_scenario scenario.cc)
add_executable(opencl_empty_commands empty_commands.cc)
add_executable(opencl_closes_library closes_library.c)
foreach(target count_enqueues timer_layer counting_layer opencl_scenario opencl_empty_commands
        opencl_closes_library)
  target_compile_definitions(${target} PRIVATE CL_TARGET_OPENCL_VERSION=300)
endforeach()
target_link_libraries(opencl_scenario PRIVATE OpenCL::OpenCL Threads::Threads)
target_link_libraries(opencl_empty_commands PRIVATE OpenCL::OpenCL)
add_executable(opencl_task_forms task_forms.c)
target_link_libraries(opencl_task_forms PRIVATE weft::weft)

weft_add_test(opencl
  SOURCES adapter_test.cc clock_test.cc collection_test.cc infer_test.cc opencl_test.cc
          programs_test.cc
  NEEDS weft_cli weft_opencl weft_infer count_enqueues timer_layer counting_layer opencl_scenario
        opencl_closes_library opencl_empty_commands opencl_task_forms)

# A program built without a sanitizer must load its runtime first, to take in a layer built with one.
if(WEFT_SANITIZER)
  string(SUBSTRING ${WEFT_SANITIZER} 0 1 initial)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${initial}san.so
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
target_compile_definitions(opencl_test PRIVATE SANITIZER_RUNTIME="${sanitizer_runtime}")
