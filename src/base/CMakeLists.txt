weft_add_library(base
  SOURCES child_process.cc error.cc file.cc fmt_library.cc helper_program.cc output_file.cc
          processes.cc progress.cc saved_text.cc shell_words.cc signals.cc spelling.cc text.cc
          units.cc
  PUBLIC z
  PRIVATE utf8cpp)
