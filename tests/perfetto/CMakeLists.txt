weft_add_test(perfetto SOURCES batches_test.cc events_test.cc files_test.cc own_export_test.cc system_test.cc
              LIBRARIES weft_foreign z NEEDS weft_cli)
