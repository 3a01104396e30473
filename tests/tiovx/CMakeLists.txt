weft_add_test(tiovx SOURCES emulated_test.cc reader_test.cc simulation.cc simulation_test.cc
              LIBRARIES weft_foreign NEEDS weft_cli)
