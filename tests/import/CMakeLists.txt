weft_add_test(import SOURCES damage_test.cc compatibility_test.cc decoder_test.cc inputs_test.cc
                             merge_test.cc pairs_test.cc side_by_side_test.cc
                             window_answers_test.cc window_test.cc
              LIBRARIES weft_capture weft_explain weft_foreign z NEEDS traced_programs)
