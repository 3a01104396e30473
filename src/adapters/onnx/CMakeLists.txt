add_library(weft_onnx MODULE
  budget.cc caveats.cc entry.cc hidden_profile.cc model.cc node_count.cc operators.cc
  option_hooks.cc pauses.cc profile_event.cc profile_folder.cc profile_reader.cc run_hooks.cc
  run_limit.cc run_options.cc run_profile.cc sandbox.cc session_hooks.cc session_profile.cc
  sessions.cc table_copy.cc thread_pool.cc tiny_session.cc)
target_include_directories(weft_onnx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_onnx SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(weft_onnx PRIVATE weft::weft)
# It links no runtime, since it serves the program's. That may bring an older libstdc++.
target_link_options(weft_onnx PRIVATE -static-libstdc++ LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_onnx PROPERTIES
  OUTPUT_NAME weft-onnx
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/..")
weft_link_for_old_glibc(weft_onnx)
install(TARGETS weft_onnx LIBRARY DESTINATION ${WEFT_ADAPTER_DIR})
