#include "export/text/line_writer.h"

#include <fmt/core.h>

#include "base/hash_map.h"
#include "base/text.h"
#include "export/characters.h"
#include "trace/query/callsites.h"

namespace weft::text {
namespace {

constexpr CharacterSet kBare([](unsigned char c) {
  return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') ||
         std::string_view("_-+.:,()[]<>").find(static_cast<char>(c)) != std::string_view::npos;
});
constexpr CharacterSet kUnescaped([](unsigned char c) {
  return c >= ' ' && c <= '~' && c != '"' && c != '\\';
});

void add_quoted(Bytes& out, std::string_view text) {
  if (kUnescaped.covers(text)) return out.add('"', text, '"');
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  out.add('"', printable(escaped), '"');
}

std::string number(MaybeInt value) { return value ? std::to_string(*value) : ""; }

/// The name of each row. Where several would have the same, the later ones end in #2, #3...
template <typename Row, typename Name>
std::vector<std::string> distinct_names(const Table<Row>& table, Name name_of_row) {
  std::vector<std::string> names;
  HashMap<std::string_view, uint32_t> uses(2 * table.size());
  names.reserve(table.size());  // so that the keys stay where they are
  for (const Row row : table.rows()) {
    std::string& name = names.emplace_back(name_of_row(row));
    if (const uint32_t use = ++uses[name]; use > 1) name += fmt::format("#{}", use);
  }
  return names;
}

}  // namespace

LineWriter::LineWriter(const Trace& trace) : trace_(trace), args_(trace) {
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
  Bytes out;
  spell(out, text);
  return std::string(out.view());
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

void LineWriter::spell(Bytes& out, const Number& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  integer != nullptr ? out.add(*integer) : out.add(Real{std::get<double>(value)});
}

void LineWriter::spell(Bytes& out, std::string_view text) {
  !text.empty() && kBare.covers(text) ? out.add(text) : add_quoted(out, text);
}

void LineWriter::spell(Bytes& out, StringId text) const {
  if (text) spell(out, trace_.strings[text]);
}

void LineWriter::spell(Bytes& out, BinaryId id) const {
  if (trace_.binaries[id].path) spell(out, file_name_of(trace_, id));
  out.add('/', id.index());
}

void LineWriter::spell(Bytes& out, CallsiteId id) const {
  spell(out, trace_.callsites[id].function);
  out.add('/', id.index());
}

void LineWriter::add_args(Bytes& out, ArgSetId set) const {
  for (const Arg arg : args_[set]) {
    out.add(" arg/");
    spell(out, arg.key);
    out.add('=');
    if (const auto* text = std::get_if<StringId>(&arg.value)) {
      add_quoted(out, trace_.strings[*text]);
    } else if (const auto* integer = std::get_if<int64_t>(&arg.value)) {
      out.add(*integer);
    } else {
      out.add(Real{std::get<double>(arg.value)});
    }
  }
}

}  // namespace weft::text
