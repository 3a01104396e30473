#include "import/weft/python_calls.h"

#include <map>

#include "base/number.h"
#include "base/text.h"
#include "format/calls.h"

namespace weft {
namespace {

std::vector<std::string> values_of(const char* key, const TraceBuilder& builder) {
  std::vector<std::string> values;
  for (const Id<Metadata> id : builder.table<Metadata>().ids()) {
    if (builder[builder[id].name] == key) values.emplace_back(builder[builder[id].value]);
  }
  return values;
}

/// Each instant comes just before the end of its call.
void mark_calls_that_threw(StringId category, TraceBuilder& builder) {
  const StringId threw = builder.find_text(format::kThrewInstant);
  const auto is_mark = [&](InstantId id) {
    return builder[id].category == category && builder[id].name == threw;
  };
  std::set<std::pair<TrackId, Timestamp>> marks;
  for (const InstantId id : builder.table<Instant>().ids()) {
    if (is_mark(id)) marks.emplace(builder[id].track_id, builder[id].ts);
  }
  if (marks.empty()) return;
  builder.remove_if<Instant>(is_mark);

  // Of the calls around a mark, the innermost is the one that began last.
  std::map<std::pair<TrackId, Timestamp>, SliceId> calls;
  for (const SliceId id : builder.table<Slice>().ids()) {
    const Slice slice = builder[id];
    if (slice.category != category) continue;
    auto mark = marks.upper_bound({slice.track_id, slice.ts + slice.dur});
    if (mark == marks.begin() || *--mark < std::pair(slice.track_id, slice.ts)) continue;
    if (SliceId& call = calls[*mark]; !call || builder[call].ts < slice.ts) call = id;
  }
  for (const auto& [mark, call] : calls) {
    builder.at<&Slice::arg_set_id>(call) = builder.begin_args();
    builder.add_arg(threw, int64_t{1});
  }
}

void withdraw_calls(std::string_view order, StringId category, TraceBuilder& builder) {
  const std::vector<std::string_view> lines = split(order, '\n');
  if (lines.size() != 3) return builder.count("record_malformed");
  const Timestamp until(parse_as<int64_t>(lines[0]).value_or(0));
  const StringId function = builder.find_text(lines[1]);
  const StringId stream = builder.find_text(lines[2]);
  builder.remove_if<Slice>([&](SliceId id) {
    return builder[id].category == category && builder[id].name == function &&
           builder[id].ts < until;
  });
  const auto is_withdrawn = [&](FrameId id) {
    return id && builder[id].stream == stream && builder[id].ts < until;
  };
  builder.remove_if<FrameScope>(
      [&](Id<FrameScope> id) { return is_withdrawn(builder[id].frame_id); });
  builder.remove_if<Frame>(is_withdrawn);
}

}  // namespace

std::set<uint16_t> withdrawn_native_functions(const TraceBuilder& builder) {
  std::set<uint16_t> functions;
  for (const std::string& value : values_of(format::kWithdrawnNativeKey, builder)) {
    if (const auto function = parse_as<uint16_t>(value)) functions.insert(*function);
  }
  return functions;
}

void complete_python_calls(TraceBuilder& builder) {
  const StringId category = builder.find_text(format::kCallCategory);
  if (!category) return;
  for (const std::string& order : values_of(format::kWithdrawnPythonKey, builder))
    withdraw_calls(order, category, builder);
  mark_calls_that_threw(category, builder);
  builder.remove_if<Metadata>([&](Id<Metadata> id) {
    const std::string_view key = builder[builder[id].name];
    return key == format::kWithdrawnNativeKey || key == format::kWithdrawnPythonKey;
  });
}

}  // namespace weft
