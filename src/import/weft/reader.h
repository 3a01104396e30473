#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"
#include "trace/builder.h"
#include "trace/window.h"

namespace weft {

/// By content. A file whose first block is damaged is still one.
bool is_weft_file(const File& file);

/// By its first bytes alone.
bool begins_weft_file(std::string_view head);

/// As far as its first block tells.
struct WeftOrigin {
  std::string boot_id;
  std::optional<uint32_t> capture;
};
WeftOrigin origin_of_weft_file(const File& file);

/// Of one boot. Reads every note, and the chunks that `window` needs. Returns the window to cut the
/// trace to, which is narrower for a snapshot, or a recording that started late.
Window read_weft_files(std::span<const File> files, const Window& window, TraceBuilder& builder);

}  // namespace weft
