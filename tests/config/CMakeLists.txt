weft_add_test(config
  SOURCES config_test.cc environment_test.cc files_test.cc options_test.cc perfetto_test.cc
          qaic_test.cc xrt_test.cc
  LIBRARIES weft_config)
