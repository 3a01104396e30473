file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(weft_trace PRIVATE ${sources})
