add_executable(planted planted/accelerator.cc planted/host.cc planted/main.cc planted/server.cc
                       planted/shapes.cc)
target_link_libraries(planted PRIVATE weft::weft Threads::Threads)

weft_add_test(explain
  SOURCES command_test.cc kinds_test.cc large_test.cc lookups_test.cc planted_test.cc
          polling_test.cc property_test.cc shapes_test.cc sketch.cc throughput_test.cc
          doubts_test.cc
  LIBRARIES weft_explain_report weft_export
  NEEDS planted weft_cli weft_infer weft_neighbour weft_opencl)

weft_add_test(pace
  SOURCES drops_test.cc pace_test.cc sketch.cc
  LIBRARIES weft_explain_report)

weft_add_test(what_if
  SOURCES replay_property_test.cc sketch.cc what_if_command_test.cc what_if_test.cc
  LIBRARIES weft_explain_report weft_export
  NEEDS weft_cli)

weft_add_test(waits
  SOURCES sketch.cc waits_test.cc
  LIBRARIES weft_explain_report weft_export
  NEEDS weft_cli)
