weft_add_library(config
  SOURCES capture_config.cc option_table.cc option_values.cc options.cc values.cc
  PUBLIC weft_base)
