weft_add_test(symbols SOURCES address_space_test.cc elf_file_test.cc names_test.cc unwind_test.cc
              LIBRARIES GTest::gmock weft_symbols)
