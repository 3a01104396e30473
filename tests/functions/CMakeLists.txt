add_executable(planner planner.cc)
target_compile_options(planner PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all)
target_link_options(planner PRIVATE -fno-sanitize=all)
target_link_libraries(planner PRIVATE Threads::Threads)

weft_add_test(functions
  SOURCES live_test.cc naming_test.cc overrun_test.cc python_test.cc waits_test.cc
          ../explain/sketch.cc
  LIBRARIES weft_explain_report nlohmann_json::nlohmann_json
  NEEDS planner weft_cli)
