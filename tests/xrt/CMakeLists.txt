weft_add_test(xrt SOURCES csv_test.cc samples_test.cc system_test.cc
              LIBRARIES weft_foreign NEEDS weft_cli)
