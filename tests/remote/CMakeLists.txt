add_compile_definitions(WEFT_SSHD_DIR="${WEFT_SSHD_DIR}")
weft_add_test(remote SOURCES capture_test.cc NEEDS steps tour weft_cli weft_opencl)
# ./dev check-all runs these, as it does all that need Perfetto's daemons.
weft_add_test(remote_traced SOURCES tracebox_test.cc NEEDS steps weft_cli)
