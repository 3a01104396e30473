# This part is also in weft-agent.
weft_add_library(trace_input SOURCES frame_choice.cc trace_input.cc PUBLIC weft_import)
if(WEFT_BOARD_ONLY)
  return()
endif()

weft_add_library(request
  SOURCES diff_request.cc explain_request.cc report_pages.cc
  PUBLIC weft_diff weft_explain_report weft_report weft_trace_input)
