weft_add_library(config
  SOURCES capture_config.cc config_file.cc device_config.cc dialects.cc engine_rules.cc json_file.cc
          function_options.cc option_table.cc option_values.cc options.cc qaic.cc ucp.cc values.cc
          perfetto/categories.cc perfetto/message.cc perfetto/system.cc perfetto/text_proto.cc
          perfetto/trace_config.cc xrt/ini.cc xrt/settings.cc xrt/tiles.cc
  PUBLIC weft_base
  PRIVATE inih nlohmann_json::nlohmann_json utf8cpp)
