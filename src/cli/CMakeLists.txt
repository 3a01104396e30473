add_executable(weft_cli
  main.cc
  record.cc
  trace_input.cc
)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_cli PRIVATE weft_capture weft_import CLI11::CLI11)
install(TARGETS weft_cli)

target_sources(weft_cli PRIVATE convert.cc)
target_link_libraries(weft_cli PRIVATE weft_export)

target_sources(weft_cli PRIVATE line_editor.cc query.cc sql_shell.cc summary.cc)
target_link_libraries(weft_cli PRIVATE weft_analysis PkgConfig::editline)
