weft_add_test(units SOURCES base_test.cc clock_fit_test.cc properties_test.cc ring_test.cc
              LIBRARIES weft_trace weft_format Threads::Threads)
