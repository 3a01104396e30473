#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "import/perfetto/context.h"
#include "import/perfetto/event_fields.h"
#include "import/perfetto/json_value.h"
#include "import/perfetto/sequence.h"

namespace weft::pftrace {

/// Turns the debug annotations and source location of a track event into arguments.
class Annotations {
 public:
  explicit Annotations(Context& context) : context_(context) {}

  /// None if they have no value. Throws BadPacket.
  ArgSetId read(std::span<const Annotation> annotations, const IncrementalState& state);

 private:
  void find_key(const Annotation& annotation, const IncrementalState& state);
  void read_value(const WireField& field, const IncrementalState& state);
  void add_source(std::string_view name, const SourceLocation& source);
  /// `step` comes after the key.
  void add(const ArgValue& value, std::string_view step = {});
  StringId spell_key(std::string_view step);

  Context& context_;
  ArgSetId set_;
  size_t key_bytes_ = 0;  // of the event so far
  /// The key is the annotation's name, and then the path to a value within it.
  StringId name_;
  std::string path_;
  std::array<size_t, limits::kNesting + 1> path_sizes_{};  // by depth
  std::string key_;
  JsonValues json_;
};

}  // namespace weft::pftrace
