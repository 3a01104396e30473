weft_add_library(base
  SOURCES child_process.cc error.cc file.cc fmt_library.cc output_file.cc progress.cc
          saved_text.cc text.cc units.cc
  PRIVATE utf8cpp)
