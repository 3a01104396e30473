# Linked statically, so that a copy runs for a user who cannot read the build tree.
add_executable(threads threads.cc)
target_link_libraries(threads PRIVATE weft::weft_static Threads::Threads)

weft_add_test(system
  SOURCES format_test.cc kernel_test.cc polled_test.cc replay_test.cc source_test.cc system_test.cc
  LIBRARIES weft_capture weft_export weft_import
  NEEDS threads weft_cli)
