weft_add_library(diff
  SOURCES
    diff.cc json.cc machine.cc observations.cc pairing.cc series.cc streams.cc text.cc
    thread_times.cc versions.cc warnings.cc
  PUBLIC weft_analysis
  PRIVATE nlohmann_json::nlohmann_json)
