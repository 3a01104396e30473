weft_add_library(export
  SOURCES formats.cc perfetto/critical_paths.cc perfetto/frames.cc perfetto/ftrace.cc
          perfetto/kernel.cc perfetto/lanes.cc perfetto/layout.cc perfetto/packets.cc
          perfetto/recording.cc perfetto/slices.cc perfetto/tasks.cc perfetto/timeline.cc
          perfetto/track_events.cc perfetto/writer.cc
  PUBLIC weft_trace
  PRIVATE z)
target_include_directories(weft_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
