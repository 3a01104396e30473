add_library(weft_tracefs_calls OBJECT tracefs_calls.c)
target_include_directories(weft_tracefs_calls PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_tracefs_calls SYSTEM PRIVATE ${TRACEFS_INCLUDE_DIR} ${TRACEEVENT_INCLUDE_DIR})

target_sources(weft_capture PRIVATE
  cgroups.cc chunk_writer.cc core_sampler.cc event_format.cc file_samplers.cc ftrace_cpu.cc ftrace_decoder.cc
  ftrace_instance.cc ftrace_source.cc instance_names.cc kernel_access.cc kernel_writer.cc
  load_sampler.cc memory_samplers.cc orphans.cc perf_decoder.cc perf_follower.cc perf_ring.cc
  perf_source.cc
  polled_source.cc proc.cc quota_sampler.cc system_source.cc thread_table.cc tracing_files.cc
  watched_processes.cc
  $<TARGET_OBJECTS:weft_tracefs_calls>)
target_include_directories(weft_capture SYSTEM PRIVATE ${TRACEFS_INCLUDE_DIR} ${TRACEEVENT_INCLUDE_DIR})
target_link_libraries(weft_capture PRIVATE tracefs traceevent)
