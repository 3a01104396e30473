weft_add_library(config
  SOURCES capture_config.cc config_file.cc dialects.cc option_table.cc option_values.cc options.cc
          perfetto/categories.cc perfetto/message.cc perfetto/system.cc perfetto/text_proto.cc
          perfetto/trace_config.cc ucp.cc values.cc xrt/ini.cc xrt/settings.cc xrt/tiles.cc
  PUBLIC weft_base
  PRIVATE inih nlohmann_json::nlohmann_json utf8cpp)
