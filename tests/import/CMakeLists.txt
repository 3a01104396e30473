weft_add_test(import SOURCES damage_test.cc compatibility_test.cc window_test.cc
              LIBRARIES weft_capture weft_import ZLIB::ZLIB NEEDS traced_programs)
