#pragma once

#include <cstdint>
#include <deque>
#include <string>

namespace weft {

/// The parts and snapshots beside an output: t-001.weft, t-002.weft and so on. The numbers go on
/// from those of earlier runs, whose files are neither replaced nor removed.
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
  };
  void add_to(Series& series, uint32_t number) const;

 private:
  std::string stem_;
  uint32_t last_number_ = 0;
};

}  // namespace weft
