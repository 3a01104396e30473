#pragma once

#include <vector>

#include "base/hash_map.h"
#include "format/stacks.h"
#include "import/weft/record_cursor.h"
#include "trace/builder.h"

namespace weft {

/// What the notes say about a source of call stacks, by their numbers.
struct StackNames {
  struct Place {
    uint32_t binary = 0;
    uint64_t address = 0;
    std::vector<format::PlaceLevel> levels;
  };

  HashMap<uint32_t, Binary> binaries;
  /// Those of the binaries that are files of interpreted code.
  HashSet<uint32_t> source_files;
  HashMap<uint32_t, StringId> texts;
  HashMap<uint32_t, Place> places;

  static bool takes(format::RecordType type) {
    return type >= format::RecordType::kBinary && type <= format::RecordType::kCodePlace;
  }
  void read(Record& record, TraceBuilder& builder);
};

}  // namespace weft
