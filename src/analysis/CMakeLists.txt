weft_add_library(analysis
  SOURCES
    text_table.cc
    sql/advice.cc sql/database.cc sql/equality_index.cc sql/functions.cc sql/printers.cc
    sql/schema.cc sql/search.cc sql/value.cc sql/virtual_table.cc
  PUBLIC weft_trace
  PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json)
