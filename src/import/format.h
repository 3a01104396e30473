#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weft {

class TraceBuilder;

/// A format of another tracer's. To read one more, add a folder that defines one of these, and list
/// it in foreign_formats.cc.
struct ImportFormat {
  /// Which inputs are parts of one recording, and so go to one call of `read`.
  enum class Parts : uint8_t { kNone, kInOneFolder, kAll };

  std::string_view name;
  Parts parts{};
  /// By content, and quickly. It is asked about folders only if its parts are in one.
  bool (*recognises)(const std::string& path) = nullptr;
  /// Fills an empty builder. Throws if nothing can be read.
  void (*read)(std::span<const std::string> paths, TraceBuilder& builder) = nullptr;
  /// Optional. Parts that give different results are of different runs; an empty one fits any.
  std::string (*run_of)(const std::string& path) = nullptr;
};

/// In the library weft_foreign, which weft-agent does without.
std::span<const ImportFormat> foreign_formats();

}  // namespace weft
