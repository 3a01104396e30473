weft_add_library(base
  SOURCES child_process.cc error.cc file.cc output_file.cc progress.cc text.cc units.cc
  PUBLIC fmt::fmt
  PRIVATE utf8cpp)
