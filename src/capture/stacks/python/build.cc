#include "capture/stacks/python/build.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "symbols/elf_image.h"
#include "symbols/symbol_table.h"

namespace weft::stacks::python {
namespace {

/// As in PY_VERSION_HEX: major, minor, micro, and then the kind of release.
constexpr uint32_t kVersion310 = 0x030a'00f0;
constexpr uint32_t kVersion3113 = 0x030b'0300;
constexpr uint32_t kReleaseCandidate = 0xc0;

bool has_function(symbols::ElfFile& file, std::string_view name) {
  return std::ranges::count(file.functions(), name, &symbols::Function::symbol) != 0;
}

/// 0 for one before 3.10.
uint32_t version_of(symbols::ElfFile& file) {
  uint32_t version = 0;
  if (const auto address = symbols::find_variable(file.image(), "Py_Version")) {
    file.image().read(*address, std::as_writable_bytes(std::span(&version, 1)));
    return version;
  }
  // That variable came with 3.11, and this function with 3.10.
  return has_function(file, "Py_NewRef") ? kVersion310 : 0;
}

std::optional<Layout> layout_of(const symbols::ElfImage& image, uint64_t runtime,
                                uint32_t version) {
  const uint32_t minor = (version >> 16) - 0x300;
  // Layouts still change in alphas and betas.
  if (minor < kOldestMinor || minor > kNewestMinor || (version & 0xff) < kReleaseCandidate ||
      image.machine() == symbols::Machine::kOther)
    return std::nullopt;
  if (minor - kOldestMinor < kOldLayouts.size()) {
    Layout layout = kOldLayouts[minor - kOldestMinor];
    // The earliest 3.11 leave the parent's there after a fork.
    if (version < kVersion3113) layout.tid = 0;
    return layout;
  }
  DebugOffsets words{};
  image.read(runtime, std::as_writable_bytes(std::span(words)));
  if (std::memcmp(words.data(), "xdebugpy", 8) != 0 || words[1] != version) return std::nullopt;
  return layout_from(words, minor);
}

}  // namespace

std::optional<Build> Build::of(symbols::ElfFile& file) {
  if (!has_function(file, "Py_GetVersion")) return std::nullopt;
  const uint32_t version = version_of(file);
  Build build{version == 0 ? "a Python before 3.10"
                           : fmt::format("Python {}.{}", version >> 24, version >> 16 & 0xff)};
  if (const auto runtime = symbols::find_variable(file.image(), "_PyRuntime")) {
    build.runtime_address = *runtime;
    build.layout = layout_of(file.image(), *runtime, version);
  }
  return build;
}

}  // namespace weft::stacks::python
