target_sources(weft_capture PRIVATE core_feed.cc device_source.cc gates.cc link.cc pinger.cc)
