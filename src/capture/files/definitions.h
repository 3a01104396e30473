#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "format/record.h"

namespace weft {

/// What a file needs of one source before it can read that source's chunks: its names, and the
/// newest syncs of its clocks. Its size is bounded.
class Definitions {
 public:
  void add(std::span<const format::Word> note);
  void add(const format::Sync& sync);

  std::vector<format::Word> notes() const;

 private:
  std::vector<format::Word> notes_;
  std::map<uint64_t, std::array<format::Sync, 2>> syncs_;
};

}  // namespace weft
