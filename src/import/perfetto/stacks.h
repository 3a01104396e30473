#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "import/perfetto/wire.h"
#include "import/stacks/callsite_tree.h"

namespace weft::pftrace {

class Context;

/// One writer's call stacks, frames, mappings and their texts. They refer to each other in any
/// order, and heap profiles have them too, so each is only decoded when a sample needs it.
struct InternedStacks {
  /// By the tag of its table, and its iid.
  HashMap<std::array<uint64_t, 2>, std::string> messages;
  HashMap<uint64_t, BinaryId> binaries;
  HashMap<uint64_t, Callsite> frames;
  HashMap<uint64_t, CallsiteId> callsites;

  void add(const WireField& entry);
};

/// The stacks of a whole file. They are held until its end, since symbols are appended to a trace.
class Stacks {
 public:
  explicit Stacks(Context& context) : context_(context) {}

  /// For a sample, until `finish` gives it its real id. None if the file lacks that stack.
  CallsiteId find(uint64_t iid, InternedStacks& interned);
  void read_symbols(std::string_view message);
  /// Adds the callsites to the trace. Its samples must be there.
  void finish();

 private:
  /// Empty, with a warning, if the file has not given it.
  std::string_view message_of(Tag table, uint64_t iid, const InternedStacks& interned);
  std::string_view text_of(Tag table, uint64_t iid, const InternedStacks& interned);
  Callsite find_frame(uint64_t iid, InternedStacks& interned);
  BinaryId find_binary(uint64_t iid, InternedStacks& interned);
  std::string path_of(std::string_view mapping, const InternedStacks& interned);
  StringId function_of(std::string_view symbol);
  PlaceNames names_by_place();

  using PathAndBuildId = std::pair<StringId, StringId>;

  Context& context_;
  CallsiteTree tree_;
  std::map<std::pair<PathAndBuildId, bool>, BinaryId> binaries_;
  std::map<PathAndBuildId, std::map<int64_t, std::vector<Callsite>>> symbols_;
};

}  // namespace weft::pftrace
