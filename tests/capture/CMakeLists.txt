weft_add_test(capture
  SOURCES effects_test.cc environment_test.cc flight_test.cc leftovers_test.cc long_test.cc
          system_wide_test.cc
  LIBRARIES weft_capture
  NEEDS traced_programs weft_infer weft_opencl)
