weft_add_test(units SOURCES base_test.cc clock_fit_test.cc properties_test.cc ring_test.cc
              LIBRARIES weft_trace weft_format Threads::Threads)
target_sources(units_test PRIVATE ${PROJECT_SOURCE_DIR}/src/sdk/rules.cc)
target_include_directories(units_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
