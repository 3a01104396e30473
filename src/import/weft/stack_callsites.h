#pragma once

#include <map>
#include <span>
#include <tuple>

#include "import/weft/stack_names.h"

namespace weft {

/// Gives each binary one row, and each place one for each way in which it is reached.
class StackCallsites {
 public:
  explicit StackCallsites(TraceBuilder& builder) : builder_(builder) {}

  struct Found {
    CallsiteId innermost;
    /// Callers were left out, since a place is not defined or there are too many.
    bool is_cut = false;
  };

  /// `places` are numbers in `names`, innermost first. `names` must stay as it is.
  Found find(const StackNames& names, std::span<const uint32_t> places);

 private:
  struct Step {
    uint64_t caller;
    uint64_t place;
    bool operator==(const Step&) const = default;
  };

  struct Key {
    /// Interpreted code has only the line.
    uint64_t address_or_line;
    CallsiteId parent;
    BinaryId binary;
    StringId function;
    uint32_t inlined;
    bool operator==(const Key&) const = default;
  };

  CallsiteId add_place(const StackNames& names, const StackNames::Place& place, CallsiteId caller);
  CallsiteId add(const Callsite& row);
  BinaryId binary_of(const StackNames& names, uint32_t number);
  StringId text_of(const StackNames& names, uint32_t number);

  TraceBuilder& builder_;
  std::map<std::tuple<StringId, StringId, bool>, BinaryId> binaries_;
  HashMap<Key, CallsiteId> rows_;
  /// A short cut past the names and inlined calls of a place.
  HashMap<Step, CallsiteId> steps_;
  std::vector<const StackNames::Place*> path_;
};

}  // namespace weft
