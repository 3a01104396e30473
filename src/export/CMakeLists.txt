weft_add_library(export
  SOURCES bytes.cc lanes.cc output.cc
          chrome/event_file.cc chrome/rows.cc chrome/writer.cc folded/writer.cc
          perfetto/critical_paths.cc perfetto/frames.cc perfetto/ftrace.cc perfetto/kernel.cc
          perfetto/layout.cc perfetto/packets.cc perfetto/plain_tables.cc
          perfetto/recording.cc perfetto/slices.cc perfetto/stacks.cc
          perfetto/tasks.cc perfetto/timeline.cc perfetto/track_events.cc perfetto/writer.cc
          text/line_writer.cc text/writer.cc
          vcd/dump.cc vcd/names.cc vcd/save_file.cc vcd/signals.cc
  PUBLIC weft_trace
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(weft_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# Two ways to carry out deflate.h. A program gets one with its way to carry out base/parallel.h.
target_sources(weft_serial PRIVATE deflate_with_zlib.cc)
if(NOT WEFT_BOARD_ONLY)
  target_sources(weft_parallel PRIVATE deflate_with_libdeflate.cc)
  target_link_libraries(weft_parallel PRIVATE deflate)
endif()
