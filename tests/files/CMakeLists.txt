weft_add_test(files
  SOURCES keep_test.cc many_inputs_test.cc privacy_test.cc restart_test.cc
  LIBRARIES weft_capture weft_import
  NEEDS traced_programs)

# Any recording removes an orphaned ftrace instance, and says so. So these run alone.
add_executable(orphans_test orphans_test.cc)
target_link_libraries(orphans_test PRIVATE weft_test_support weft_capture)
add_dependencies(orphans_test traced_programs)
gtest_discover_tests(orphans_test DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT 600 LABELS files RUN_SERIAL TRUE)
