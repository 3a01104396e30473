target_sources(weft_python PRIVATE native.cc watched_calls.cc)
