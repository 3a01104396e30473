#pragma once

#include <cstdint>
#include <string>

namespace weft::xrt {

enum class FileKind : uint8_t {
  kForeign,
  kBlank,  // nothing, or only white space
  kRunSummary,
  kSectionedCsv,
  kProfileSummary,
  kOldTimeline,
  kAieText,
  kAieWords,
  kAieConfig,
  kAieTimestamps,
};

/// By the start of its content.
FileKind kind_of_file(const std::string& path);

}  // namespace weft::xrt
