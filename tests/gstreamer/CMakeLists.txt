pkg_check_modules(gstreamer IMPORTED_TARGET gstreamer-app-1.0)

weft_add_test(gstreamer
  SOURCES backlog_test.cc explain_test.cc following_test.cc gstreamer_test.cc loading_test.cc
          ../../src/adapters/gstreamer/backlog.cc
  LIBRARIES weft::weft
  NEEDS weft_cli)

weft_add_test(gstreamer_causes
  SOURCES causes_test.cc ../explain/sketch.cc
  LIBRARIES weft_explain_report)

if(WEFT_SANITIZER)
  string(SUBSTRING ${WEFT_SANITIZER} 0 1 initial)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${initial}san.so
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
target_compile_definitions(gstreamer_test PRIVATE SANITIZER_RUNTIME="${sanitizer_runtime}"
                           OLD_GSTREAMER="${WEFT_OLD_SYSTEMS_DIR}/gstreamer-1.14")

if(TARGET weft_gstreamer AND gstreamer_FOUND)
  add_executable(gstreamer_scenario scenario.cc)
  target_compile_definitions(gstreamer_scenario PRIVATE CL_TARGET_OPENCL_VERSION=300)
  target_link_libraries(gstreamer_scenario PRIVATE PkgConfig::gstreamer OpenCL::OpenCL)
  add_dependencies(gstreamer_test gstreamer_scenario weft_gstreamer)
endif()
