set(WEFT_ONNXRUNTIME_DIR "" CACHE PATH "A folder with ONNX Runtime's include/ and lib/")
unset(ONNXRUNTIME_INCLUDE_DIR CACHE)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ${WEFT_ONNXRUNTIME_DIR}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

weft_add_adapter(
  TITLE "ONNX Runtime"
  LIBRARY libonnxruntime.so
  SOURCES budget.cc caveats.cc entry.cc hidden_profile.cc model.cc node_count.cc operators.cc
          option_hooks.cc pauses.cc profile_event.cc profile_folder.cc profile_reader.cc
          run_hooks.cc run_limit.cc run_options.cc run_profile.cc sandbox.cc session_hooks.cc
          session_profile.cc sessions.cc table_copy.cc thread_pool.cc tiny_session.cc
  STAND_INS stand_ins.cc
  HEADERS ${ONNXRUNTIME_INCLUDE_DIR}
  REMEDY "build Weft again, with micromamba installed or WEFT_ONNXRUNTIME_DIR set")
