target_sources(weft_import PRIVATE line.cc reader.cc references.cc row_reader.cc)
