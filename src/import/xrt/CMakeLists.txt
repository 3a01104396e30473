target_sources(weft_foreign PRIVATE
  cells.cc device.cc event_types.cc file_kind.cc host_calls.cc iterations.cc
  json_files.cc kernels.cc links.cc matching.cc
  profile_summary.cc reader.cc repeats.cc run_builder.cc run_files.cc sectioned_csv.cc
  structure.cc transfers.cc
  aie/event_names.cc aie/frames.cc aie/functions.cc aie/graphs.cc aie/packets.cc aie/tiles.cc
  aie/timer.cc)
target_link_libraries(weft_foreign PRIVATE nlohmann_json::nlohmann_json)
