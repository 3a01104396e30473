#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace weft {

/// The parts and snapshots beside an output: t-001.weft, t-002.weft and so on. The numbers go on
/// from those of earlier runs.
class NumberedFiles {
 public:
  /// `stem` is the output without its extension.
  explicit NumberedFiles(std::string stem);

  uint32_t next_number();
  std::string path_of(uint32_t number) const;

  /// A kind of file, of which the newest so many stay.
  struct Series {
    size_t keep = SIZE_MAX;
    /// Those that stay; with no limit, only the first and last.
    std::deque<uint32_t> numbers;
    uint64_t written = 0;
    uint64_t removed = 0;
  };
  void add_to(Series& series, uint32_t number) const;

  /// Those of earlier runs count too.
  void adopt_existing(Series& series) const;

 private:
  std::vector<uint32_t> existing() const;

  std::string stem_;
  uint32_t last_number_ = 0;
};

}  // namespace weft
