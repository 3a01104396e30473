#include "adapters/onnx/profile_event.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace weft::onnx {
namespace {

constexpr std::string_view kOperatorSuffix = "_kernel_time";
constexpr std::string_view kEndOfName = R"(","args")";

/// What follows `key` and its colon, to the end of `fields`.
std::string_view after(std::string_view fields, std::string_view key) {
  // Quicker than `find`, which would stop at every quote.
  const void* found = memmem(fields.data(), fields.size(), key.data(), key.size());
  if (found == nullptr) return {};
  const size_t at = static_cast<const char*>(found) - fields.data();
  return fields.substr(std::min(fields.find_first_not_of(": ", at + key.size()), fields.size()));
}

std::string_view text_of(std::string_view fields, std::string_view key) {
  const std::string_view value = after(fields, key);
  return value.starts_with('"') ? value.substr(1, value.find('"', 1) - 1) : "";
}

bool read_number(std::string_view fields, std::string_view key, auto& number) {
  const std::string_view value = after(fields, key);
  return std::from_chars(value.data(), value.data() + value.size(), number).ec == std::errc();
}

}  // namespace

bool ProfileEvent::is_whole(std::string_view entry) {
  return (entry.ends_with("}},\n") || entry.ends_with("}}\n")) && !after(entry, kEndOfName).empty();
}

std::optional<ProfileEvent> ProfileEvent::parse(std::string_view line) {
  const std::string_view rest = after(line, R"("name")");
  const size_t name_end = rest.find(kEndOfName, 1);
  if (name_end == std::string_view::npos) return std::nullopt;
  std::string_view name = rest.substr(1, name_end - 1);
  const std::string_view args = rest.substr(name_end);

  ProfileEvent event;
  if (!read_number(line, R"("tid")", event.tid) || !read_number(line, R"("ts")", event.ts_us) ||
      !read_number(line, R"("dur")", event.dur_us)) {
    return std::nullopt;
  }
  const std::string_view category = text_of(line, R"("cat")");
  event.is_run = category == "Session" && name == "model_run";
  if (event.is_run) return event;
  if (category != "Node" || !name.ends_with(kOperatorSuffix)) return std::nullopt;
  name.remove_suffix(kOperatorSuffix.size());
  event.node = name;
  event.op_type = text_of(args, R"("op_name")");
  event.provider = text_of(args, R"("provider")");
  return event;
}

}  // namespace weft::onnx
