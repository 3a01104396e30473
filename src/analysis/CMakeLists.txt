add_subdirectory(explain)
if(WEFT_BOARD_ONLY)
  return()
endif()

weft_add_library(analysis
  SOURCES
    labels.cc spread.cc text_table.cc
    sql/advice.cc sql/collector.cc sql/constraint.cc sql/database.cc sql/functions.cc
    sql/parameters.cc sql/plain_scan.cc sql/plan.cc sql/printers.cc sql/result_column.cc sql/scan.cc
    sql/schema.cc sql/search.cc sql/sorting.cc sql/statement.cc sql/value.cc sql/virtual_table.cc
    summary/devices.cc summary/functions.cc summary/interludes.cc summary/json.cc summary/losses.cc
    summary/slices.cc summary/streams.cc
    summary/repairs.cc summary/tasks.cc summary/text.cc summary/threads.cc
  PUBLIC weft_trace
  PRIVATE weft_explain sqlite3 nlohmann_json::nlohmann_json)
add_subdirectory(diff)
