// Other tracers' files, and the right answers for them, which are kept beside the checkout.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/shell.h"

#define WEFT_REQUIRE_SHARED_DATA() \
  WEFT_REQUIRE(std::filesystem::exists(weft::test::shared_data("")), "../shared/data is missing")

namespace weft::test {

/// The path of `name` in ../shared/data.
std::string shared_data(std::string_view name);

/// The rows of a file there with tabs between its cells, each by the names in its first line.
std::vector<std::map<std::string, std::string>> shared_table(std::string_view name);

}  // namespace weft::test
