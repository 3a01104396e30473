weft_add_test(functions
  SOURCES naming_test.cc waits_test.cc ../explain/sketch.cc
  LIBRARIES weft_explain_report nlohmann_json::nlohmann_json)
