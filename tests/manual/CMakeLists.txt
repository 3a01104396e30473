add_compile_definitions(WEFT_SSHD_DIR="${WEFT_SSHD_DIR}")
weft_add_test(manual SOURCES manual_test.cc NEEDS weft_cli weft_infer weft_npu weft_shared)
