# Optimised and without a sanitizer, since the tests are about what the compiler makes of them.
add_executable(callee callee.cc)
add_library(callee_plugin MODULE plugin.c)
add_executable(callee_alone alone.c)
foreach(target callee callee_plugin callee_alone)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE -O2 -g -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
target_link_libraries(callee PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

weft_add_test(probes
  SOURCES code_test.cc kernel_test.cc names_test.cc record_test.cc tracker_test.cc
  LIBRARIES weft_capture weft_symbols
  NEEDS callee callee_alone callee_plugin weft_cli)
