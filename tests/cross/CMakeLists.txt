# ./dev check-all runs these, once it has built the boards' kits.
add_compile_definitions(WEFT_SSHD_DIR="${WEFT_SSHD_DIR}")
weft_add_test(cross SOURCES boards_test.cc NEEDS steps weft_cli)
