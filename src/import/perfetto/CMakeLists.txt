target_sources(weft_foreign PRIVATE
  annotations.cc atrace.cc batch.cc bpu.cc clocks.cc context.cc event_fields.cc events.cc export_marks.cc
  ftrace_queue.cc ftrace_records.cc json_value.cc kernel_replay.cc legacy_events.cc machine.cc packet_source.cc
  reader.cc samples.cc sequence.cc stacks.cc statistics.cc threads.cc tracks.cc ucp.cc)
target_link_libraries(weft_foreign PRIVATE deflate)
