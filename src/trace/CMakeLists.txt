weft_add_library(trace
  SOURCES await_stacks.cc builder.cc clock_fit.cc clock_uses.cc nesting.cc pages.cc passes.cc
          reorder.cc scheduler_replay.cc strings.cc titles.cc trace.cc tracker.cc track_work.cc
          window.cc
  PUBLIC weft_base)
add_subdirectory(query)
