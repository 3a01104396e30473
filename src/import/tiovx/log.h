// What tivxLogRtTraceExportToFile writes: a table of names, and then start and end records.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace weft::tiovx {

/// With the numbers that the file gives them.
enum class Class : uint8_t { kNode, kGraph, kTarget, kKernelEvent };

/// What is being timed. Ids collide across classes: a node's is also that of its first event.
struct Key {
  Class type{};
  uint64_t id = 0;

  auto operator<=>(const Key&) const = default;
};

struct Place {
  size_t file = 0;  // among the inputs
  uint64_t offset = 0;
};

struct Record {
  Timestamp ts;
  Key key;
  uint32_t slot = 0;  // of the pipeline
  bool is_end = false;
  Place place;

  /// A kernel may give its events any time at all.
  bool has_true_time() const { return key.type != Class::kKernelEvent; }
};

struct Name {
  std::string text;
  /// Of a node: the next graph in the table. That is its own, unless freed entries were reused.
  std::optional<uint64_t> listed_graph;
};
using Names = std::map<Key, Name>;

/// Where records do not simply follow each other.
struct Seam {
  enum class Kind : uint8_t { kNextExport, kDamaged, kCut };

  size_t next_record = 0;
  Kind kind{};
};

/// One export, or all those of one run of a program in which no id changes its meaning.
struct EventLog {
  Place place;
  Names names;
  /// As the cores won the queue's lock, which is only roughly in order of time.
  std::vector<Record> records;
  /// In order.
  std::vector<Seam> seams;
  /// Among the joined logs, the position of the first that ran on the same device.
  size_t first_on_device = 0;
};

/// Makes up a name, from the id alone, for what the table does not list.
std::string name_of(const Key& key, const Names& names);

}  // namespace weft::tiovx
