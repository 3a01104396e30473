weft_add_test(sdk SOURCES api_test.cc functions_test.cc hazard_test.cc package_test.cc
              NEEDS traced_programs)
