target_sources(weft_import PRIVATE line.cc line_source.cc reader.cc references.cc row_reader.cc)
