add_executable(plain_loop plain_loop.c)
add_executable(marked_loop marked_loop.c)
target_link_libraries(marked_loop PRIVATE weft::weft)

weft_add_test(periods
  SOURCES choice_test.cc deadline_test.cc property_test.cc shapes_test.cc watch_test.cc
          ../explain/sketch.cc
  LIBRARIES weft_explain_report weft_export weft_capture
  NEEDS marked_loop plain_loop weft_cli)
