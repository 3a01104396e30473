weft_add_test(text
  SOURCES reader_test.cc round_trip_test.cc
  LIBRARIES weft_export weft_import
  NEEDS weft_cli weft_infer weft_opencl tour)
