file(GLOB sources CONFIGURE_DEPENDS *.cc)
weft_add_library(symbols SOURCES ${sources} PUBLIC weft_base PRIVATE dw elf iberty z)
