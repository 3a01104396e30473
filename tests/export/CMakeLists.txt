weft_add_test(export
  SOURCES chrome_test.cc convert_test.cc overlap_test.cc perfetto_test.cc pieces_test.cc
          round_trip_test.cc rows_test.cc tasks_test.cc vcd_test.cc
  LIBRARIES weft_export
  NEEDS tour weft_agent weft_cli weft_infer weft_opencl)

# tools/perfetto-query compiles this itself. The target puts it under the warnings and clang-tidy.
add_library(perfetto_query OBJECT ${PROJECT_SOURCE_DIR}/tools/src/perfetto_query.cc)
