target_sources(weft_export PRIVATE line_writer.cc writer.cc)
