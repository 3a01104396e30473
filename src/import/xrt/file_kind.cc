#include "import/xrt/file_kind.h"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "import/common/input.h"
#include "import/xrt/aie/packets.h"
#include "import/xrt/aie/timer.h"

namespace weft::xrt {
namespace {

constexpr size_t kHeadBytes = 4 * kKiB;

FileKind kind_of_json(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  const std::string_view members = trim(text.substr(1));
  if (members.starts_with(R"("eventtraceconfigs")")) return FileKind::kAieConfig;
  const bool begins_well = members.starts_with(R"("schema_version")") ||
                           members.starts_with(R"("generation")") ||
                           members.starts_with(R"("files")");
  const bool is_summary = has(R"("files")") && (has(R"("generation")") || has(R"("vp_trace")") ||
                                                has(R"("profile_summary")"));
  return begins_well && is_summary ? FileKind::kRunSummary : FileKind::kForeign;
}

FileKind kind_of_text(std::string_view head) {
  const std::string lower = to_lower(head);
  const std::string_view text =
      std::string_view(lower).substr(std::min(lower.find_first_not_of(", \t\r\n"), lower.size()));
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (text.empty()) return head.size() < kHeadBytes ? FileKind::kBlank : FileKind::kForeign;
  if (text.starts_with('{')) return kind_of_json(text);
  if ((text.starts_with("header") || text.starts_with(R"("header")")) && has("vtf file")) {
    return FileKind::kSectionedCsv;
  }
  if (text.starts_with("profile summary")) return FileKind::kProfileSummary;
  if (text.starts_with("timeline trace")) return FileKind::kOldTimeline;
  if (text.starts_with("version:") && has("timer(cycles)")) return FileKind::kAieTimestamps;
  return aie::begins_with_text_packets(text) ? FileKind::kAieText : FileKind::kForeign;
}

}  // namespace

FileKind kind_of_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return FileKind::kForeign;
  try {
    Input input(path);
    const std::string_view bytes = input.peek(kHeadBytes).substr(0, kHeadBytes);
    if (bytes.starts_with(aie::kTimestampsMagic)) return FileKind::kAieTimestamps;
    if (aie::begins_with_raw_packets(bytes)) return FileKind::kAieWords;
    input.decode_text();
    return kind_of_text(input.peek(kHeadBytes).substr(0, kHeadBytes));
  } catch (const Error&) {
    // An unreadable file that happens to lie in the folder must not cost the run.
    return FileKind::kForeign;
  }
}

}  // namespace weft::xrt
