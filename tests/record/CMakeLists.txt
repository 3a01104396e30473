weft_add_test(record SOURCES bad_input_test.cc modes_test.cc lifetime_test.cc
              NEEDS traced_programs weft_opencl)
