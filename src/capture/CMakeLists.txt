weft_add_library(capture
  SOURCES adapters.cc block_writer.cc buffer_notes.cc capture.cc capture_folder.cc capture_report.cc
          chunk_splitter.cc host_clock.cc mapped_buffer.cc program_source.cc record_command.cc
          source_stream.cc
  PUBLIC weft_config weft_format
  PRIVATE ${zstd_LIBRARIES} z)
add_subdirectory(system)

file(RELATIVE_PATH bin_to_adapters /${CMAKE_INSTALL_BINDIR} /${WEFT_ADAPTER_DIR})
set_source_files_properties(adapters.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_BIN_TO_ADAPTERS="${bin_to_adapters}")
