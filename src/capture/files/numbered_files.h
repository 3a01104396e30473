#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "format/label.h"

namespace weft {

/// What the numbered files beside `output` are called, up to their number.
std::string stem_of(const std::string& output);
std::string numbered_path(const std::string& stem, uint32_t number);

/// The parts and snapshots of one output: t-001.weft, t-002.weft and so on. Each ends with a label
/// that fits only that output, folder and number. Any other file is foreign, whatever its name: it
/// is never counted, replaced or removed.
class NumberedFiles {
 public:
  /// A kind of file, of which the newest so many stay.
  struct Series {
    size_t keep = SIZE_MAX;
    /// Those that stay; with no limit, only the first and last.
    std::deque<uint32_t> numbers;
    uint64_t written = 0;
    uint64_t removed = 0;
  };

  /// If the output `rotates` by size, any recording that has its name is taken for a last part.
  NumberedFiles(const std::string& output, bool rotates);

  std::string path_of(uint32_t number) const { return numbered_path(stem_, number); }
  /// The numbers go on from the highest of earlier runs, and pass over those of foreign files.
  uint32_t next_number();
  /// Of the files that are there, foreign ones too, in rising order.
  std::vector<uint32_t> taken_numbers() const;

  /// Gives a finished file its label and its number. `last` is the header of its last block.
  uint32_t add(OutputFile& file, const format::BlockHeader& last, format::Label label);

  /// For the file that is to get the output's own name.
  void label_as_last_part(const File& file, const format::BlockHeader& last) const;
  bool is_last_part(const std::string& path) const;
  /// Gives that file a number, if it is one. Returns the number.
  std::optional<uint32_t> add_last_part(const std::string& path);
  /// The same for a copy of it, which only its owner can read.
  std::optional<uint32_t> copy_last_part(const std::string& path);

  /// Makes those of earlier runs count too.
  void adopt_existing(Series& parts, Series& snapshots) const;
  void add_to(Series& series, uint32_t number) const;
  /// Removes the oldest, until no more are left than are to be kept.
  void trim(Series& series) const;

 private:
  /// The output itself has the number 0.
  uint64_t place_of(uint32_t number) const;
  /// Nothing for a foreign file.
  std::optional<format::Label> own_label(uint32_t number) const;
  /// The header of its last block, if it is one.
  std::optional<format::BlockHeader> end_of_last_part(const File& file) const;
  void write_label(const File& file, uint64_t offset, const format::BlockHeader& last,
                   format::Label label, uint32_t number) const;
  bool is_own(uint32_t number) const { return own_label(number).has_value(); }

  std::string stem_;
  /// The output's path, however it was spelled.
  std::string identity_;
  bool rotates_;
  std::optional<uint32_t> last_number_;
};

}  // namespace weft
