target_sources(weft_foreign PRIVATE
  decimal.cc document.cc event_parser.cc event_rows.cc facts.cc flow_events.cc landmarks.cc
  mender.cc reader.cc recording.cc tracks.cc
  producers/gpu/collectives.cc producers/gpu/host_waits.cc producers/gpu/profile.cc
  producers/gpu/ranks.cc producers/gpu/steps.cc producers/gpu/stream_waits.cc producers/gpu/tasks.cc
  producers/kineto.cc producers/xla.cc
  producers/onnx_runtime.cc producers/qaic.cc producers/qaic_tracks.cc)
