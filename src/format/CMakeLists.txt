add_library(weft_format INTERFACE)
target_include_directories(weft_format INTERFACE ${PROJECT_SOURCE_DIR}/src)
