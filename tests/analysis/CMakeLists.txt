weft_add_test(analysis
  SOURCES commands_test.cc manual_test.cc printers_test.cc search_test.cc
          sql_test.cc summary_test.cc
  LIBRARIES weft_analysis
  NEEDS weft_cli weft_infer weft_opencl)
