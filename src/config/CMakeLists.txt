weft_add_library(config SOURCES capture_config.cc PUBLIC weft_base)
