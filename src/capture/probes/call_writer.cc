#include "capture/probes/call_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace weft::probes {
namespace {

using format::RecordType;

/// Calls further in than this are told only as they begin and end.
constexpr uint16_t kDeepestReminder = 64;

template <typename Payload>
auto as_words(const Payload& payload) {
  return std::bit_cast<std::array<format::Word, sizeof payload / sizeof(format::Word)>>(payload);
}

Trigger missed_frame(const std::string& stream, int64_t number, Timestamp begin, Timestamp time,
                     const std::string& how) {
  return {time, begin, fmt::format("frame {} of {} missed its deadline {}", number, stream, how)};
}

}  // namespace

Trigger overdue_frame(const std::string& stream, int64_t number, Timestamp begin, Timestamp time) {
  return missed_frame(stream, number, begin, time,
                      "and has not ended after " + format_duration(time - begin));
}

std::string describe_switch_off(const std::string& function, const std::string& rate) {
  return fmt::format(
      "switched off the probe of {}: it fired too often{}, which slows the program; probe one of "
      "its "
      "callers",
      function, rate);
}

CallWriter::CallWriter(const SystemContext& context, Subjects& subjects)
    : chunks_(context.open_stream(), format::SystemScope::kNoThreads, now()),
      subjects_(subjects),
      deadline_(context.deadline),
      report_miss_(context.report_miss),
      note_missing_calls_(context.note_missing_calls) {}

uint32_t CallWriter::define(const std::string& name, const std::string& stream) {
  uint32_t& number = numbers_[{name, stream}];
  if (number != 0) return number;
  std::vector<std::string> texts{format::kCallCategory, name};
  if (!stream.empty()) texts.push_back("s" + stream);
  number = chunks_.define_event(texts);
  functions_[number] = {name, stream.empty() ? nullptr : &*streams_.try_emplace(stream).first};
  return number;
}

std::vector<std::string> CallWriter::empty_streams() const {
  std::vector<std::string> names;
  for (const auto& [name, stream] : streams_) {
    if (stream.frames == 0) names.push_back(name);
  }
  return names;
}

void CallWriter::begin(OpenCall& call) {
  auto* stream = functions_.at(call.entry.function).stream;
  if (stream != nullptr && call.is_outermost) call.frame = stream->second.frames++;
  write(RecordType::kCall, call, call.entry.time, format::CallEnd::kUnseen);
}

void CallWriter::end(const OpenCall& call, Timestamp time, format::CallEnd end) {
  write(RecordType::kReturn, call, time, end);
  if (call.frame == format::kNoFrame || !deadline_ || !report_miss_) return;
  const Duration excess = time - call.entry.time - *deadline_;
  auto& [name, stream] = *functions_.at(call.entry.function).stream;
  if (excess > 0) {
    report_miss(call, missed_frame(name, call.frame, call.entry.time, time,
                                   "by " + format_duration(excess)));
  }
  stream.last_missed = excess > 0;
}

void CallWriter::check_deadline(OpenCall& call, Timestamp time) {
  if (call.frame == format::kNoFrame || !deadline_ || !report_miss_ || call.was_reported ||
      call.may_have_ended() || time - call.entry.time < *deadline_ + kPatienceWithFrame) {
    return;
  }
  report_miss(call, overdue_frame(functions_.at(call.entry.function).stream->first, call.frame,
                                  call.entry.time, time));
  call.was_reported = true;
}

void CallWriter::report_miss(const OpenCall& call, Trigger miss) {
  if (withdrawn_.contains(call.entry.function)) return;
  miss.continues =
      functions_.at(call.entry.function).stream->second.last_missed || call.was_reported;
  report_miss_(miss);
}

void CallWriter::withdraw(uint32_t function) {
  withdrawn_.insert(function);
  define_metadata(format::kWithdrawnNativeKey, std::to_string(function));
}

void CallWriter::withdraw_python(const std::string& function, const std::string& stream,
                                 Timestamp until) {
  define_metadata(format::kWithdrawnPythonKey,
                  fmt::format("{}\n{}\n{}", until.ns(), function, stream));
}

void CallWriter::define_metadata(const char* key, const std::string& value) {
  format::Draft note(RecordType::kMetadata);
  note.payload().text(key).text(value.c_str());
  chunks_.define(note);
}

void CallWriter::write(RecordType type, const OpenCall& call, Timestamp end, format::CallEnd how) {
  chunks_.make_room(format::kMaxRecordWords);
  describe_thread(call.entry);
  const format::Call payload{
      .tid = call.entry.tid,
      .depth = call.depth,
      .end = how,
      .age_ns = chunks_.time() - call.entry.time,
      .lag_ns = chunks_.time() - end,
      .frame = call.frame,
      .deadline_ns = call.frame != format::kNoFrame ? deadline_.value_or(0) : 0};
  chunks_.add(type, static_cast<uint16_t>(call.entry.function), as_words(payload));
}

void CallWriter::describe_thread(const Hit& hit) {
  const auto [chunk, is_new] = described_.try_emplace(hit.tid, chunks_.sequence());
  if (!is_new && std::exchange(chunk->second, chunks_.sequence()) == chunks_.sequence()) return;
  Subjects::Member* process = subjects_.find(hit.pid);
  if (process == nullptr) return;
  format::Draft note(RecordType::kThreadInfo, format::kOfCaller);
  note.payload()
      .word(hit.tid)
      .word(hit.pid)
      .word(static_cast<format::Word>(process->start.ns()))
      .text(process->threads.try_emplace(hit.tid, process->name).first->second.c_str())
      .text(process->name.c_str());
  chunks_.add(note);
}

void CallWriter::note_gap(uint32_t function, format::ProbeGap gap, Timestamp begin, Timestamp end) {
  with_gaps_.insert(function);
  if (gap == format::ProbeGap::kSwitchedOff) switched_off_.try_emplace(function, begin);
  chunks_.make_room();
  chunks_.add(
      RecordType::kProbeOff, static_cast<uint16_t>(function),
      as_words(format::MissingCalls{.gap = gap, .begin_ns = begin.ns(), .end_ns = end.ns()}));
}

void CallWriter::report_gaps() {
  if (note_missing_calls_ && !std::ranges::includes(withdrawn_, with_gaps_)) note_missing_calls_();
}

void CallWriter::remind_of_switch_offs() {
  for (const auto& [function, since] : switched_off_)
    note_gap(function, format::ProbeGap::kSwitchedOff, since, chunks_.time());
}

bool CallWriter::wants_reminders() const { return chunks_.sequence() >= next_reminder_chunk_; }

void CallWriter::remind(CallTracker& calls) {
  const uint32_t first_chunk = chunks_.sequence();
  calls.for_each_open([this](const OpenCall& call) {
    if (call.depth >= kDeepestReminder && call.frame == format::kNoFrame) return;
    write(RecordType::kCall, call, call.may_have_ended() ? call.seen : chunks_.time(),
          format::CallEnd::kUnseen);
  });
  remind_of_switch_offs();
  // However many there are, they take at most a fifth of the chunks.
  next_reminder_chunk_ = chunks_.sequence() + 4 * (chunks_.sequence() - first_chunk + 1);
}

}  // namespace weft::probes
