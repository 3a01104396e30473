#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/hash_map.h"
#include "trace/trace.h"

namespace weft {

/// An address in a binary.
struct CodePlace {
  int64_t binary = 0;
  int64_t address = 0;

  CodePlace(BinaryId id, int64_t its_address) : binary(id.index()), address(its_address) {}
  bool operator==(const CodePlace&) const = default;
};

/// For each place: its function, and then those that are inlined there, outermost first. Only their
/// `function`, `file` and `line` count.
using PlaceNames = HashMap<CodePlace, std::vector<Callsite>>;

/// Makes a table of callsites in which no two rows are alike.
class CallsiteTree {
 public:
  /// The parent must be in the tree already.
  CallsiteId add(const Callsite& callsite);
  /// Adds all rows of another table, and returns their new ids. The calls at each place of `names`
  /// give way to those that are listed there.
  std::vector<CallsiteId> add_all(const Table<Callsite>& others, const PlaceNames& names);

  Table<Callsite>& rows() { return rows_; }

 private:
  Table<Callsite> rows_;
  HashMap<std::array<int64_t, 7>, CallsiteId> ids_;
};

/// Gives the callsites at those places new names, and joins the rows that are then alike.
void rename_callsites(Trace& trace, const PlaceNames& names);

/// Leaves one row for a binary that several recordings have, and one for each stack in it.
void unite_binaries(Trace& trace);

}  // namespace weft
