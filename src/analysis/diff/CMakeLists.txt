weft_add_library(diff
  SOURCES versions.cc
  PUBLIC weft_analysis
  PRIVATE nlohmann_json::nlohmann_json)
