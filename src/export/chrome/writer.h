// Chrome's trace event format. docs/exports.md says what each table becomes.
#pragma once

#include <cstdint>

namespace weft {
class File;
struct Trace;
}  // namespace weft

namespace weft::chrome {

enum class View : uint8_t {
  kTask,   // a task's stages, runs and operators are on a row of its own
  kThread  // they are where they happened
};

void write_trace(const Trace& trace, View view, const File& file);

}  // namespace weft::chrome
