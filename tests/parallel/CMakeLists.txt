# It takes its large traces from the benchmarks.
if(WEFT_BUILD_BENCH)
  weft_add_test(parallel SOURCES commands_test.cc NEEDS weft_cli workload foreign_trace)
endif()
