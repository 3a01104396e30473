target_sources(weft_capture PRIVATE system_source.cc)
