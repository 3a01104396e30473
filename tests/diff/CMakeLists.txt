weft_add_test(diff
  SOURCES command_test.cc gate_test.cc pieces_test.cc simulation.cc
  LIBRARIES weft_diff
  NEEDS weft_cli)
