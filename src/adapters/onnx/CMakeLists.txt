set(WEFT_ONNXRUNTIME_DIR "" CACHE PATH "A folder with ONNX Runtime's include/ and lib/")
unset(ONNXRUNTIME_INCLUDE_DIR CACHE)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ${WEFT_ONNXRUNTIME_DIR}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

weft_add_adapter(
  TITLE "ONNX Runtime"
  LIBRARY libonnxruntime.so
  SOURCES c_api/entry.cc c_api/option_hooks.cc c_api/run_hooks.cc c_api/run_options.cc
          c_api/session_hooks.cc c_api/table_copy.cc
  STAND_INS stand_ins.cc
  HEADERS ${ONNXRUNTIME_INCLUDE_DIR}
  REMEDY "build Weft again, with micromamba installed or WEFT_ONNXRUNTIME_DIR set")
if(NOT TARGET weft_onnx)
  return()
endif()

# What c_api/ and ../python/onnxruntime/ share. Each links its own copy, and so serves its own
# runtime.
add_library(weft_onnx_core OBJECT
  budget.cc caveats.cc hidden_profile.cc model.cc node_count.cc operators.cc pauses.cc plan.cc
  profile_event.cc profile_folder.cc profile_reader.cc run_limit.cc run_profile.cc runtime.cc
  sandbox.cc session_profile.cc sessions.cc thread_pool.cc tiny_session.cc traced_run.cc)
set_target_properties(weft_onnx_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft_onnx_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_onnx_core SYSTEM PUBLIC ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(weft_onnx_core PRIVATE weft::weft)
target_link_libraries(weft_onnx PRIVATE weft_onnx_core)
