# Built as a user's release would be, whatever the preset. A sanitizer would add frames of its own.
function(weft_build_as_release target)
  target_compile_options(${target} PRIVATE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls
                                           -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endfunction()

add_executable(stack_subject subject.c)
target_link_libraries(stack_subject PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
weft_build_as_release(stack_subject)
foreach(plugin first second)
  add_library(stack_${plugin} MODULE plugin.c)
  target_compile_definitions(stack_${plugin} PRIVATE WORK=work_of_${plugin})
  weft_build_as_release(stack_${plugin})
  add_dependencies(stack_subject stack_${plugin})
endforeach()

weft_add_test(stacks
  SOURCES budget_test.cc live_test.cc records_test.cc
  LIBRARIES weft_capture weft_import weft_symbols
  NEEDS stack_subject weft_cli)
