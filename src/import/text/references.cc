#include "import/text/references.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace weft::text {
namespace {

/// The row of that name, which `make` adds if it is new.
template <typename Row, typename Make>
Id<Row> find_or_make(std::unordered_map<std::string, Id<Row>>& known, const LineField& field,
                     Make make) {
  Id<Row>& id = known[std::string(field.value)];
  if (!id) id = make();
  return id;
}

/// Rows that begin together keep this order, and so their ids. Returns how many had no line.
template <typename Row>
int64_t order_as_lines(TraceBuilder& builder, const std::unordered_map<uint32_t, uint64_t>& lines) {
  std::vector<uint64_t> places(builder.table<Row>().size());
  int64_t missing = 0;
  for (const auto& [index, place] : lines) {
    places[index] = place;
    missing += place == 0 ? 1 : 0;
  }
  builder.sort<Row>(
      [&](Id<Row> left, Id<Row> right) { return places[left.index()] < places[right.index()]; });
  return missing;
}

/// Lines may come in any order, and may even say that a callsite is its own caller. Returns how
/// many such circles it has cut.
int64_t put_callers_first(TraceBuilder& builder) {
  constexpr size_t kUnplaced = SIZE_MAX;
  constexpr size_t kWaiting = SIZE_MAX - 1;
  std::vector<size_t> places(builder.table<Callsite>().size(), kUnplaced);
  std::vector<CallsiteId> waiting;
  size_t placed = 0;
  int64_t circles = 0;
  for (CallsiteId id : builder.table<Callsite>().ids()) {
    for (; id && places[id.index()] == kUnplaced; id = builder[id].parent_id) {
      places[id.index()] = kWaiting;
      waiting.push_back(id);
    }
    if (id && places[id.index()] == kWaiting) {
      builder.at<&Callsite::parent_id>(waiting.back()) = {};
      ++circles;
    }
    for (; !waiting.empty(); waiting.pop_back()) places[waiting.back().index()] = placed++;
  }
  builder.sort<Callsite>([&](CallsiteId left, CallsiteId right) {
    return places[left.index()] < places[right.index()];
  });
  return circles;
}

}  // namespace

MaybeInt References::number(std::string_view name, std::string_view part) {
  part = part.substr(0, part.find('#'));
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  return part.empty() ? MaybeInt() : parse_integer({name, part}, -kHighest, kHighest);
}

StringId References::text(const LineField& field) {
  return field.value.empty() ? StringId() : builder_.text(parse_text(field));
}

ProcessId References::process(const LineField& field) {
  return find_or_make(processes_, field, [&] {
    const auto parts = split_path(field, "NAME/PID");
    return builder_.add(
        Process{.pid = number(field.name, parts[1]), .name = text({field.name, parts[0]})});
  });
}

ProcessId References::owner(std::string_view name, std::span<const std::string_view> parts) {
  if (parts[0].empty() && parts[1].empty()) return {};
  return process({name, fmt::format("{}/{}", parts[0], parts[1])});
}

ThreadId References::thread(const LineField& field) {
  return find_or_make(threads_, field, [&] {
    const auto parts = split_path(field, "PROCESS/PID/NAME/TID");
    return builder_.add_thread({.upid = owner(field.name, parts),
                                .tid = number(field.name, parts[3]),
                                .name = text({field.name, parts[2]})});
  });
}

TrackId References::track(const LineField& field) {
  return find_or_make(tracks_, field, [&] {
    constexpr std::string_view kThread = "thread/";
    const auto part = [&](std::string_view value) { return text({field.name, value}); };
    if (field.value.starts_with(kThread)) {
      return builder_.track_of(thread({field.name, field.value.substr(kThread.size())}));
    }
    // A later track of the same name ends in #2.
    const size_t mark = field.value.rfind('#');
    const bool is_namesake =
        mark != std::string_view::npos && mark != 0 &&
        field.value.find_first_not_of("0123456789", mark + 1) == std::string_view::npos &&
        (field.value[mark - 1] == '"' || field.value[mark - 1] == '/' ||
         tracks_.contains(std::string(field.value.substr(0, mark))));
    const LineField path{field.name, is_namesake ? field.value.substr(0, mark) : field.value};
    const auto own = [&](TrackId first) {
      return is_namesake ? builder_.add(builder_[first]) : first;
    };
    if (path.value.starts_with("engine/")) {
      const auto parts = split_path(path, "engine/DEVICE/NAME");
      return own(builder_.engine_track(part(parts[1]), part(parts[2])));
    }
    if (path.value.starts_with("async/")) {
      const auto parts = split_path(path, "async/PROCESS/PID/NAME");
      return builder_.add_async_track(part(parts[3]),
                                      owner(field.name, std::span(parts).subspan(1)));
    }
    if (path.value.starts_with("device_counter/")) {
      const auto parts = split_path(path, "device_counter/DEVICE/CATEGORY/NAME");
      const TrackId id = own(builder_.counter_track({}, part(parts[2]), part(parts[3])));
      builder_.at<&Track::device>(id) = part(parts[1]);
      return id;
    }
    if (!path.value.starts_with("counter/"))
      throw field.error("thread/, engine/, async/ or counter/");
    const auto parts = split_path(path, "counter/PROCESS/PID/CATEGORY/NAME");
    return own(builder_.counter_track(owner(field.name, std::span(parts).subspan(1)),
                                      part(parts[3]), part(parts[4])));
  });
}

FrameId References::frame(const LineField& field, Timestamp ts) {
  return find_or_make(frames_, field, [&] {
    const auto parts = split_path(field, "STREAM/NUMBER");
    const MaybeInt frame_number = number(field.name, parts[1]);
    if (parts[0].empty() || !frame_number) throw field.error("STREAM/NUMBER");
    const FrameId id = builder_.add(
        Frame{.stream = text({field.name, parts[0]}), .number = *frame_number, .ts = ts});
    frame_lines_[id.index()] = 0;
    return id;
  });
}

TaskId References::task(const LineField& field) {
  return find_or_make(tasks_, field, [&] {
    const auto parts = split_path(field, "NAME/NUMBER");
    const TaskId id = builder_.add(Task{.name = text({field.name, parts[0]})});
    task_lines_[id.index()] = 0;
    return id;
  });
}

BinaryId References::binary(const LineField& field) {
  return find_or_make(binaries_, field, [&] {
    return builder_.add(Binary{.path = text({field.name, split_path(field, "FILE/NUMBER")[0]})});
  });
}

CallsiteId References::callsite(const LineField& field) {
  return find_or_make(callsites_, field, [&] {
    const auto parts = split_path(field, "FUNCTION/NUMBER");
    return builder_.add(Callsite{.function = text({field.name, parts[0]})});
  });
}

SliceId References::slice(const LineField& field) const {
  const auto found = slices_.find(std::string(field.value));
  return found != slices_.end() ? found->second : SliceId();
}

InstantId References::instant(const LineField& field) const {
  const auto found = instants_.find(std::string(field.value));
  return found != instants_.end() ? found->second : InstantId();
}

void References::define(FrameId frame) { frame_lines_[frame.index()] = ++lines_; }

void References::define(TaskId task) { task_lines_[task.index()] = ++lines_; }

void References::define(const LineField& name, SliceId slice) {
  slices_[std::string(name.value)] = slice;
}

void References::define(const LineField& name, InstantId instant) {
  instants_[std::string(name.value)] = instant;
}

void References::forget_work() {
  instants_ = {};
  frames_ = {};
  tasks_ = {};
  slices_ = {};
  binaries_ = {};
  callsites_ = {};
}

void References::finish() {
  builder_.count("text_frame_without_line", order_as_lines<Frame>(builder_, frame_lines_));
  builder_.count("text_task_without_line", order_as_lines<Task>(builder_, task_lines_));
  if (const int64_t circles = put_callers_first(builder_); circles != 0) {
    builder_.count("text_line_bad", circles);
    builder_.warn("the log has a callsite among its own callers; left out that parent_id");
  }
}

}  // namespace weft::text
