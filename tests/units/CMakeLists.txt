weft_add_test(units SOURCES base_test.cc clock_fit_test.cc properties_test.cc ring_test.cc
                      schema_test.cc tracker_test.cc
              LIBRARIES GTest::gmock weft_trace weft_format Threads::Threads)
