#pragma once

#include <string>
#include <utility>
#include <vector>

#include "python/analysis/objects.h"
#include "request/options.h"

namespace weft::python {

/// Gives the package's arguments to the parsers of the command line, as they declare themselves.
class KeywordOptions final : public Options {
 public:
  /// A list of pairs, such as ("--from", "1.5s"). A flag's value is ignored, and an operand has the
  /// name that --help gives it.
  explicit KeywordOptions(PyObject* pairs);

  void flag(const std::string& names, const std::string& help, bool& target) override;
  void value(const std::string& names, const std::string& placeholder, const std::string& help,
             std::function<void(const std::string&)> take) override;
  void operands(const std::string& name, const std::string& help, std::vector<std::string>& target,
                bool required) override;
  void command_line(std::vector<std::string>& /*target*/) override {}

 private:
  std::vector<std::pair<std::string, std::string>> given_;
};

/// A `Request` that has taken its options from `pairs`.
template <typename Request>
Request parse(PyObject* pairs) {
  KeywordOptions options(pairs);
  Request request;
  request.declare(options);
  return request;
}

}  // namespace weft::python
