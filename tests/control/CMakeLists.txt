weft_add_test(control SOURCES access_test.cc session_test.cc NEEDS board weft_cli weft_npu)
