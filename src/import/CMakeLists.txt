weft_add_library(import
  SOURCES load.cc weft/block_file.cc weft/buffer_file.cc weft/capture_reader.cc weft/chunk_decoder.cc weft/clocks.cc
          weft/log_text.cc weft/missing_blocks.cc weft/names.cc weft/open_work.cc
          weft/reader.cc weft/system_decoder.cc weft/system_threads.cc weft/work_joiner.cc
  PUBLIC weft_trace
  PRIVATE weft_format ${zstd_LIBRARIES} z)
