weft_add_test(tiovx SOURCES reader_test.cc simulation.cc simulation_test.cc
              LIBRARIES weft_foreign NEEDS weft_cli)
