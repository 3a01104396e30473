weft_add_library(import
  SOURCES load.cc
  PUBLIC weft_trace
  PRIVATE weft_format PkgConfig::zstd ZLIB::ZLIB)
