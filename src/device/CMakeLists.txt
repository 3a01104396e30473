weft_add_library(device
  SOURCES mapped_memory.cc notes.cc region.cc ring_reader.cc
  PUBLIC weft_base weft_format)
