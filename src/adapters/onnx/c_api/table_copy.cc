#include "adapters/onnx/c_api/table_copy.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace weft::onnx {
namespace {

struct Search {
  uintptr_t address;
  size_t bytes_from_there = 0;
};

int search_object(dl_phdr_info* object, size_t, void* data) {
  Search& search = *static_cast<Search*>(data);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t offset = search.address - (object->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_LOAD && offset < segment.p_memsz) {
      search.bytes_from_there = segment.p_memsz - offset;
      return 1;
    }
  }
  return 0;
}

}  // namespace

bool TableCopy::copy_from(const void* table) {
  Search search{reinterpret_cast<uintptr_t>(table)};
  if (table == nullptr || dl_iterate_phdr(search_object, &search) == 0) return false;
  std::memcpy(static_cast<void*>(entries_.data()), table,
              std::min(sizeof entries_, search.bytes_from_there));
  return true;
}

}  // namespace weft::onnx
