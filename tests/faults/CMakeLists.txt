add_executable(witness witness.c)
target_link_libraries(witness PRIVATE weft::weft)

weft_add_test(faults SOURCES faults_test.cc NEEDS board weft_cli witness)
