weft_add_test(release SOURCES install_test.cc surface_test.cc NEEDS weft_cli weft_infer weft_man)
