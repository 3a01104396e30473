#pragma once

#include <string>
#include <string_view>

#include "import/perfetto/context.h"
#include "import/perfetto/json_value.h"
#include "import/perfetto/sequence.h"

namespace weft::pftrace {

/// Turns the debug annotations and source location of a track event into arguments.
class Annotations {
 public:
  explicit Annotations(Context& context) : context_(context) {}

  /// None if the event has none. Throws BadPacket.
  ArgSetId read(std::string_view event, const IncrementalState& state);

 private:
  void read_value(std::string_view message, size_t depth);
  void read_old_value(std::string_view message, size_t depth);
  void read_json(std::string_view text);
  void add_source(std::string_view key, const SourceLocation& source);
  void add_interned_source(std::string_view key, uint64_t iid);
  StringId name_of(std::string_view message);
  /// Calls `read` with `step` added to the key.
  template <typename Read>
  void descend(std::string_view separator, std::string_view step, Read read);
  void add(const ArgValue& value);

  Context& context_;
  const IncrementalState* state_ = nullptr;
  ArgSetId set_;
  size_t path_bytes_ = 0;  // of the event so far
  /// The key is the annotation's name, and then the path to a value within it.
  StringId name_;
  std::string path_;
  JsonValues json_;
};

}  // namespace weft::pftrace
