weft_add_library(dispatch SOURCES dispatch.cc PUBLIC weft_base PRIVATE CLI11::CLI11)
target_compile_definitions(weft_dispatch PRIVATE WEFT_VERSION="${PROJECT_VERSION}")

# What weft and weft-agent share.
weft_add_library(commands
  SOURCES convert.cc delivery.cc list.cc output_formats.cc preview.cc record.cc recover.cc
  PUBLIC weft_capture weft_dispatch weft_explain weft_export weft_trace_input)

add_executable(weft_agent agent_main.cc attach.cc)
set_target_properties(weft_agent PROPERTIES OUTPUT_NAME weft-agent)
target_link_libraries(weft_agent PRIVATE weft_board weft_commands weft_serial)
if(NOT WEFT_SANITIZER)
  # Stripped, since weft remote uploads it.
  target_link_options(weft_agent PRIVATE -static -s LINKER:--gc-sections)
endif()

install(TARGETS weft_agent)
if(WEFT_BOARD_ONLY)
  return()
endif()

add_executable(weft_cli
  control_handover.cc diff.cc doctor.cc explain.cc line_editor.cc main.cc open.cc page_server.cc
  query.cc remote.cc report_format.cc sql_shell.cc summary.cc)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_cli
  PRIVATE weft_commands weft_analysis weft_checkup weft_foreign weft_parallel weft_remote weft_request
          nlohmann_json::nlohmann_json PkgConfig::editline PkgConfig::libevent)
add_dependencies(weft_cli weft_agent)

install(TARGETS weft_cli)

# Those that ./dev board has built.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/build/dev/${WEFT_ADAPTER_DIR}/boards
        DESTINATION ${WEFT_ADAPTER_DIR} USE_SOURCE_PERMISSIONS OPTIONAL)

if(TARGET weft_control)
  add_executable(weft_control_cli control_main.cc ctl.cc serve.cc)
  set_target_properties(weft_control_cli PROPERTIES
    OUTPUT_NAME weft-control RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR})
  target_link_libraries(weft_control_cli PRIVATE weft_control weft_dispatch weft_serial)
  target_link_options(weft_control_cli PRIVATE LINKER:--as-needed)
  add_dependencies(weft_cli weft_control_cli)
  install(TARGETS weft_control_cli DESTINATION ${WEFT_ADAPTER_DIR})
endif()
