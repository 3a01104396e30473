#pragma once

#include <string>

#include "report/model.h"
#include "report/report.h"

namespace weft::report {

/// One trace, as the page reads it.
struct Run {
  std::string model;
  std::vector<std::string> columns;  // their bytes, in pieces
  bool is_whole = true;
};

Run describe_run(const explain::Explanation& explanation, const std::string& title,
                 const Options& options, const Budget& budget);

}  // namespace weft::report
