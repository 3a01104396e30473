# ./dev check-all runs these, once it has built the aarch64 preset.
weft_add_test(cross SOURCES aarch64_test.cc NEEDS weft_cli)
