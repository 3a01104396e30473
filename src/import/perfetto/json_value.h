#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "import/perfetto/context.h"

namespace weft::pftrace {

/// Takes apart the JSON text that older writers put in annotations.
class JsonValues {
 public:
  using Visit = std::function<void(std::string_view path, ArgValue value)>;

  JsonValues();
  ~JsonValues();

  /// Visits each number, boolean and string, with a path such as ".a[0]". Returns false, having
  /// visited nothing, if `text` is not JSON or is nested beyond the limit.
  bool flatten(std::string_view text, Context& context, const Visit& visit);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weft::pftrace
