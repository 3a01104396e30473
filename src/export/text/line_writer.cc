#include "export/text/line_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <unordered_map>

#include "base/text.h"

namespace weft::text {
namespace {

constexpr size_t kBufferBytes = 64 * kKiB;

std::string quoted(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

std::string bare_or_quoted(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-+.:,()[]<>").find(c) != std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text) : quoted(text);
}

std::string seconds(Timestamp ts) {
  return fmt::format("{}{}.{:09}", ts.ns() < 0 ? "-" : "", std::abs(ts.ns() / kSecond),
                     std::abs(ts.ns() % kSecond));
}

std::string number(MaybeInt value) { return value ? std::to_string(*value) : ""; }

/// The shortest that reads back exactly, and never like an integer.
std::string real(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

/// The name of each row. Where several would have the same, the later ones end in #2, #3...
template <typename Row, typename Name>
std::vector<std::string> distinct_names(const Table<Row>& table, Name name_of_row) {
  std::vector<std::string> names;
  std::unordered_map<std::string, uint32_t> uses;
  for (const Row row : table.rows()) {
    std::string& name = names.emplace_back(name_of_row(row));
    if (const uint32_t use = ++uses[name]; use > 1) name += fmt::format("#{}", use);
  }
  return names;
}

}  // namespace

LineWriter::LineWriter(const Trace& trace, const File& file) : trace_(trace), file_(file) {
  processes_ = distinct_names(trace.processes, [&](const Process& process) {
    return word(process.name) + '/' + number(process.pid);
  });
  threads_ = distinct_names(trace.threads, [&](const Thread& thread) {
    return fmt::format("{}/{}/{}", thread.upid ? processes_[thread.upid.index()] : "/",
                       word(thread.name), number(thread.tid));
  });
  tracks_ = distinct_names(trace.tracks, [&](const Track& track) { return track_name(track); });
  frames_ = distinct_names(trace.frames, [&](const Frame& frame) {
    return word(frame.stream) + '/' + number(frame.number);
  });
}

std::string LineWriter::word(StringId text) const {
  return text ? bare_or_quoted(trace_.strings[text]) : "";
}

std::string LineWriter::track_name(const Track& track) const {
  if (track.kind == TrackKind::kThread) return "thread/" + threads_[track.utid.index()];
  if (track.kind == TrackKind::kEngine) {
    return fmt::format("engine/{}/{}", word(track.device), word(track.name));
  }
  if (track.kind == TrackKind::kCounter && track.device) {
    return fmt::format("device_counter/{}/{}/{}", word(track.device), word(track.category),
                       word(track.name));
  }
  const std::string process = track.upid ? processes_[track.upid.index()] : "/";
  if (track.kind == TrackKind::kAsync) return fmt::format("async/{}/{}", process, word(track.name));
  return fmt::format("counter/{}/{}/{}", process, word(track.category), word(track.name));
}

void LineWriter::begin(Timestamp ts, std::string_view kind) {
  fmt::format_to(std::back_inserter(buffer_), "weft {} {}", seconds(ts), kind);
}

void LineWriter::end() {
  // Without this mark, a line that was cut within a number would pass for a whole one.
  buffer_ += " ;\n";
  ++lines_;
  if (buffer_.size() >= kBufferBytes) flush();
}

void LineWriter::flush() {
  file_.write(buffer_);
  buffer_.clear();
}

std::string& LineWriter::start_field(std::string_view name) {
  return buffer_.append(" ").append(name).append("=");
}

void LineWriter::field(std::string_view name, MaybeInt value) {
  if (value) start_field(name) += number(value);
}

void LineWriter::field(std::string_view name, MaybeTime ts) {
  if (ts) start_field(name) += seconds(*ts);
}

void LineWriter::field(std::string_view name, const Number& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  start_field(name) +=
      integer != nullptr ? std::to_string(*integer) : real(std::get<double>(value));
}

void LineWriter::field(std::string_view name, std::optional<double> value) {
  if (value) start_field(name) += real(*value);
}

void LineWriter::field(std::string_view name, StringId text) {
  if (text) text_field(name, trace_.strings[text]);
}

void LineWriter::text_field(std::string_view name, std::string_view text) {
  start_field(name) += bare_or_quoted(text);
}

void LineWriter::field(std::string_view name, ProcessId process) {
  if (process) start_field(name) += processes_[process.index()];
}

void LineWriter::field(std::string_view name, ThreadId thread) {
  if (thread) start_field(name) += threads_[thread.index()];
}

void LineWriter::field(std::string_view name, TrackId track) {
  if (track) start_field(name) += tracks_[track.index()];
}

void LineWriter::field(std::string_view name, FrameId frame) {
  if (frame) start_field(name) += frames_[frame.index()];
}

void LineWriter::field(std::string_view name, TaskId task) {
  if (task) start_field(name) += fmt::format("{}/{}", word(trace_.tasks[task].name), task.index());
}

void LineWriter::field(std::string_view name, SliceId slice) {
  if (!slice) return;
  start_field(name) += fmt::format("{}/{}", word(trace_.slices[slice].name), slice.index());
}

void LineWriter::field(std::string_view name, InstantId instant) {
  if (!instant) return;
  start_field(name) += fmt::format("{}/{}", word(trace_.instants[instant].name), instant.index());
}

void LineWriter::field(std::string_view name, CpuId cpu) {
  if (cpu) field(name, cpu.index());
}

void LineWriter::field(std::string_view /*name*/, ArgSetId set) {
  if (!set) return;
  for (const Arg arg : trace_.args_of(set)) {
    const std::string name = "arg/" + word(arg.key);
    if (const auto* text = std::get_if<StringId>(&arg.value)) {
      start_field(name) += quoted(trace_.strings[*text]);
    } else if (const auto* integer = std::get_if<int64_t>(&arg.value)) {
      field(name, Number(*integer));
    } else {
      field(name, Number(std::get<double>(arg.value)));
    }
  }
}

}  // namespace weft::text
