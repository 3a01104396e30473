weft_add_library(export
  SOURCES lanes.cc
          chrome/event_file.cc chrome/writer.cc
          perfetto/critical_paths.cc perfetto/frames.cc perfetto/ftrace.cc perfetto/kernel.cc
          perfetto/layout.cc perfetto/packets.cc perfetto/recording.cc perfetto/slices.cc
          perfetto/tasks.cc perfetto/timeline.cc perfetto/track_events.cc perfetto/writer.cc
          text/line_writer.cc text/writer.cc
          vcd/dump.cc vcd/names.cc vcd/save_file.cc vcd/signals.cc
  PUBLIC weft_trace
  PRIVATE z nlohmann_json::nlohmann_json)
target_include_directories(weft_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
