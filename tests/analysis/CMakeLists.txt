weft_add_test(analysis
  SOURCES agreement_test.cc commands_test.cc figures_test.cc large_test.cc manual_test.cc
          printers_test.cc search_test.cc sql_test.cc summary_test.cc
  LIBRARIES weft_analysis weft_diff weft_explain_report weft_foreign weft_report
            nlohmann_json::nlohmann_json
  NEEDS weft_cli weft_infer weft_opencl)
