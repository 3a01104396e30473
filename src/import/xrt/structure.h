#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// The STRUCTURE section of one file: a tree of groups, with numbered rows as its leaves.
class Structure {
 public:
  /// `device` is none in a host's file.
  Structure(StringId device, Design& design, RunBuilder& run)
      : device_(device), design_(design), run_(run) {}

  void read_line(std::string_view line);

  /// A row that was never declared has only its device.
  Row row(int64_t number) const;
  /// The API whose calls the file has.
  Layer layer() const { return layer_; }

 private:
  void open_group(std::string_view name, std::string_view description);
  void add_row(int64_t number, std::string_view name, std::string_view description);

  StringId device_;
  Design& design_;
  RunBuilder& run_;
  std::vector<Row> groups_;
  std::map<int64_t, Row> rows_;
  Layer layer_ = Layer::kNative;
};

}  // namespace weft::xrt
