# ./dev check-all runs these. They fetch Perfetto's daemons from Debian sid, which may change any day.
weft_add_test(traced SOURCES traced_test.cc NEEDS weft_cli weft_infer weft_neighbour weft_opencl)
