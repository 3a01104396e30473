add_library(weft_fuzz_targets STATIC
  binaries.cc forms.cc messages.cc settings.cc targets.cc traces.cc
  ${PROJECT_SOURCE_DIR}/src/adapters/onnx/node_count.cc
  ${PROJECT_SOURCE_DIR}/src/adapters/onnx/profile_event.cc
  ${PROJECT_SOURCE_DIR}/src/control/live_logs.cc)
target_include_directories(weft_fuzz_targets PUBLIC ..)
target_link_libraries(weft_fuzz_targets
  PUBLIC weft_base
  PRIVATE weft_capture weft_diff weft_explain_report weft_export weft_foreign weft_remote
          weft_report weft_symbols zstd)

# Small enough to be a seed, and the same in every preset.
add_library(sample_binary MODULE sample_binary.c)
target_compile_options(sample_binary PRIVATE -O2 -g -fno-sanitize=all)
target_link_options(sample_binary PRIVATE -fno-sanitize=all -nostdlib LINKER:-z,noseparate-code)
target_compile_definitions(weft_fuzz_targets PRIVATE SAMPLE_BINARY="$<TARGET_FILE:sample_binary>")
add_dependencies(weft_fuzz_targets sample_binary)

add_executable(fuzz-seeds seeds.cc)
target_link_libraries(fuzz-seeds PRIVATE weft_fuzz_targets weft_parallel)

# Other builds only compile it.
add_library(weft_fuzzer_entry OBJECT fuzzer.cc)
target_link_libraries(weft_fuzzer_entry PUBLIC weft_fuzz_targets)
if(WEFT_SANITIZER STREQUAL fuzzer)
  add_executable(fuzzer $<TARGET_OBJECTS:weft_fuzzer_entry>)
  target_link_libraries(fuzzer PRIVATE weft_fuzz_targets weft_parallel -fsanitize=fuzzer)
endif()

weft_add_test(fuzz SOURCES targets_test.cc LIBRARIES weft_fuzz_targets NEEDS fuzz-seeds weft_cli)
