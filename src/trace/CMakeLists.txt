weft_add_library(trace
  SOURCES builder.cc nesting.cc strings.cc trace.cc window.cc
  PUBLIC weft_base)
