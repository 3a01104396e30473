#include "python/analysis/keyword_options.h"

namespace weft::python {

KeywordOptions::KeywordOptions(PyObject* pairs) {
  for (PyObject* pair : items_of(pairs)) {
    const char* name = nullptr;
    PyObject* text = nullptr;
    if (PyArg_ParseTuple(pair, "sO", &name, &text) == 0) throw Raised();
    given_.emplace_back(name, word_of(text));
  }
}

void KeywordOptions::flag(const std::string& names, const std::string& help, bool& target) {
  value(names, "", help, [&](const std::string&) { target = true; });
}

void KeywordOptions::value(const std::string& names, const std::string& /*placeholder*/,
                           const std::string& /*help*/,
                           std::function<void(const std::string&)> take) {
  const std::string long_name = names.substr(names.rfind(',') + 1);
  for (const auto& [name, text] : given_) {
    if (name == long_name) give_value(name, take, text);
  }
}

void KeywordOptions::operands(const std::string& name, const std::string& help,
                              std::vector<std::string>& target, bool /*required*/) {
  value(name, "", help, [&](const std::string& text) { target.push_back(text); });
}

}  // namespace weft::python
