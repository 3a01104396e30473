weft_add_test(stack_files
  SOURCES folded_test.cc from_perfetto_test.cc symbols_test.cc tables_test.cc to_perfetto_test.cc
  LIBRARIES weft_export weft_foreign z
  NEEDS weft_cli)
