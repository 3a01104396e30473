target_sources(weft_foreign PRIVATE
  decimal.cc document.cc event_parser.cc event_rows.cc facts.cc flow_events.cc landmarks.cc
  mender.cc reader.cc recording.cc tracks.cc
  producers/kineto.cc producers/kineto_steps.cc producers/kineto_tasks.cc producers/kineto_waits.cc
  producers/onnx_runtime.cc producers/qaic.cc producers/qaic_tracks.cc)
