weft_add_library(capture
  SOURCES adapters.cc capture.cc capture_report.cc checkup.cc flight_recorder.cc host_clock.cc ledger.cc
          record_command.cc recovery.cc source_stream.cc switches.cc
          files/block_sink.cc files/block_writer.cc files/definitions.cc files/history.cc
          files/numbered_files.cc files/recording.cc
          programs/announcement.cc programs/buffer_notes.cc programs/capture_folder.cc
          programs/chunk_splitter.cc programs/listing.cc programs/lobby.cc
          programs/mapped_buffer.cc programs/program_set.cc programs/program_source.cc
          programs/slot_reader.cc programs/user_folders.cc
  PUBLIC weft_config weft_format
  PRIVATE ${zstd_LIBRARIES} z)
add_subdirectory(system)

file(RELATIVE_PATH bin_to_adapters /${CMAKE_INSTALL_BINDIR} /${WEFT_ADAPTER_DIR})
set_source_files_properties(adapters.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_BIN_TO_ADAPTERS="${bin_to_adapters}")
