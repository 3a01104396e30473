#include "import/perfetto/json_value.h"

#include <simdjson.h>

#include <new>
#include <string>

namespace weft::pftrace {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;

void visit_all(element value, std::string& path, Context& context, const JsonValues::Visit& visit) {
  const size_t size = path.size();
  size_t index = 0;
  switch (value.type()) {
    case element_type::OBJECT:
      for (const auto [key, member] : simdjson::dom::object(value)) {
        visit_all(member, path.append(".").append(key), context, visit);
        path.resize(size);
      }
      break;
    case element_type::ARRAY:
      for (const element member : simdjson::dom::array(value)) {
        visit_all(member, path.append("[").append(std::to_string(index++)).append("]"), context,
                  visit);
        path.resize(size);
      }
      break;
    case element_type::INT64: visit(path, int64_t(value)); break;
    case element_type::UINT64: visit(path, static_cast<int64_t>(uint64_t(value))); break;
    case element_type::DOUBLE: visit(path, double(value)); break;
    case element_type::STRING: visit(path, context.text(std::string_view(value))); break;
    case element_type::BOOL: visit(path, int64_t{bool(value)}); break;
    case element_type::NULL_VALUE: break;
  }
}

}  // namespace

struct JsonValues::Parser {
  simdjson::dom::parser dom;
};

JsonValues::JsonValues() = default;
JsonValues::~JsonValues() = default;

bool JsonValues::flatten(std::string_view text, Context& context, const Visit& visit) {
  if (text.empty() || text.size() > limits::kStringBytes) return false;
  if (!parser_) {
    parser_ = std::make_unique<Parser>();
    if (parser_->dom.allocate(kKiB, limits::kNesting) != simdjson::SUCCESS) throw std::bad_alloc();
  }
  element root;
  if (parser_->dom.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return false;
  std::string path;
  visit_all(root, path, context, visit);
  return true;
}

}  // namespace weft::pftrace
