weft_add_test(json SOURCES format_test.cc producers_test.cc answers_test.cc steps_test.cc ranks_test.cc
              LIBRARIES weft_foreign weft_explain NEEDS weft_cli)
