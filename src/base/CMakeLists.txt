weft_add_library(base
  SOURCES child_process.cc error.cc file.cc fmt_library.cc helper_program.cc job.cc
          output_file.cc processes.cc progress.cc saved_text.cc shell_words.cc signals.cc spelling.cc
          text.cc units.cc rhythm/choice.cc rhythm/cutter.cc rhythm/rhythm.cc rhythm/sleeper.cc
  PUBLIC z
  PRIVATE utf8cpp)

# Three ways to carry out parallel.h. A program links one of them, as its own object.
add_library(weft_serial OBJECT serial.cc)
target_link_libraries(weft_serial PUBLIC weft_base)
if(NOT WEFT_BOARD_ONLY)
  if(WEFT_SANITIZER STREQUAL thread)
    add_library(weft_parallel OBJECT plain_threads.cc thread_count.cc)
  else()
    add_library(weft_parallel OBJECT parallel.cc thread_count.cc)
  endif()
  target_link_libraries(weft_parallel PUBLIC weft_base TBB::tbb)

  add_library(weft_plain_threads OBJECT plain_threads.cc thread_count.cc)
  set_target_properties(weft_plain_threads PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(weft_plain_threads PUBLIC weft_base)
endif()
