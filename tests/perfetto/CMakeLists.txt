weft_add_test(perfetto SOURCES events_test.cc system_test.cc files_test.cc
              LIBRARIES weft_foreign z NEEDS weft_cli)
