#pragma once

#include <array>
#include <cstddef>

namespace weft::onnx {

/// A copy of one of the runtime's tables of functions, in which some can be replaced. A runtime
/// does not tell how long its table is, and it may be older or newer than our headers. So this
/// takes more than any has, but nothing beyond the segment that holds it.
class TableCopy {
 public:
  /// Null if `table` lies in no loaded object.
  template <typename Table>
  Table* fill(const Table* table) {
    static_assert(sizeof(Table) <= sizeof entries_);
    return copy_from(table) ? reinterpret_cast<Table*>(entries_.data()) : nullptr;
  }

 private:
  bool copy_from(const void* table);

  std::array<void*, 2048> entries_{};
};

}  // namespace weft::onnx
