weft_add_library(capture
  SOURCES adapters.cc capture.cc capture_report.cc chunk_splitter.cc flight_recorder.cc
          host_clock.cc ledger.cc record_command.cc recovery.cc source_stream.cc
          running_program.cc supervisor.cc switches.cc
          system/origins.cc system/subject_source.cc
          files/block_sink.cc files/block_writer.cc files/definitions.cc files/history.cc
          files/local_files.cc files/numbered_files.cc files/recording.cc
          programs/announcement.cc programs/buffer_notes.cc programs/capture_folder.cc
          programs/listing.cc programs/lobby.cc
          programs/mapped_buffer.cc programs/program_set.cc programs/program_source.cc
          programs/slot_reader.cc programs/user_folders.cc
          courtesy.cc programs/beacon.cc programs/doorbell.cc programs/family.cc
          programs/spare_memory.cc programs/strays.cc programs/thread_names.cc
  PUBLIC weft_config weft_device weft_format
  PRIVATE weft_symbols dw elf zstd z)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  target_link_libraries(weft_capture PRIVATE capstone)
  # The static agent would get the decoders of all processors. Capstone takes 0 for one it lacks.
  set(is_agent $<STREQUAL:$<TARGET_PROPERTY:NAME>,weft_agent>)
  foreach(module AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore)
    foreach(entry global_init option)
      target_link_options(weft_capture INTERFACE $<${is_agent}:LINKER:--defsym=${module}_${entry}=0>)
    endforeach()
  endforeach()
endif()
# Apart, since it loads libraries, which the static agent cannot.
if(NOT WEFT_BOARD_ONLY)
  weft_add_library(checkup SOURCES adapter_checkup.cc checkup.cc PUBLIC weft_capture)
endif()
add_subdirectory(devices)
add_subdirectory(system)
file(GLOB sources CONFIGURE_DEPENDS deadlines/*.cc probes/*.cc stacks/*.cc stacks/python/*.cc)
target_sources(weft_capture PRIVATE ${sources})

file(RELATIVE_PATH bin_to_adapters /${CMAKE_INSTALL_BINDIR} /${WEFT_ADAPTER_DIR})
set_source_files_properties(adapters.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_BIN_TO_ADAPTERS="${bin_to_adapters}")
