# What weft and weft-agent share.
weft_add_library(commands
  SOURCES convert.cc delivery.cc dispatch.cc frame_choice.cc list.cc record.cc recover.cc
          trace_input.cc
  PUBLIC weft_capture weft_explain weft_export weft_import
  PRIVATE CLI11::CLI11)
set_source_files_properties(dispatch.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")

add_executable(weft_agent agent_main.cc attach.cc)
set_target_properties(weft_agent PROPERTIES OUTPUT_NAME weft-agent)
target_link_libraries(weft_agent PRIVATE weft_commands)
if(NOT WEFT_SANITIZER)
  target_link_options(weft_agent PRIVATE -static LINKER:--gc-sections)
endif()

add_executable(weft_cli
  diff.cc doctor.cc explain.cc line_editor.cc main.cc query.cc sql_shell.cc summary.cc)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_cli
  PRIVATE weft_commands weft_analysis weft_diff weft_explain_report PkgConfig::editline)
add_dependencies(weft_cli weft_agent)

install(TARGETS weft_cli weft_agent)
