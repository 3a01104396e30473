weft_add_test(analysis
  SOURCES sql_test.cc
  LIBRARIES weft_analysis
  NEEDS weft_cli)
