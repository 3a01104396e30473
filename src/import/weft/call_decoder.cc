#include "import/weft/call_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/weft/python_calls.h"

namespace weft {
namespace {

/// `ts`, less a span from a file.
Timestamp earlier_by(Timestamp ts, int64_t span_ns) {
  return ts - std::clamp<Duration>(span_ns, 0, std::max<Duration>(ts.ns(), 0));
}

}  // namespace

bool CallDecoder::is_for_calls(format::Head head) {
  using enum format::RecordType;
  return head.type == kCall || head.type == kReturn || head.type == kProbeOff ||
         (head.type == kThreadInfo && head.id == format::kOfCaller);
}

void CallDecoder::read(Record& record, Timestamp ts) {
  switch (record.head.type) {
    case format::RecordType::kThreadInfo: return read_caller(record);
    case format::RecordType::kProbeOff: return read_gap(record);
    default: return read_call(record, ts);
  }
}

void CallDecoder::read_caller(Record& record) {
  const Caller caller{static_cast<uint32_t>(record.word()), static_cast<uint32_t>(record.word()),
                      record.time(), builder_.text(record.text()), builder_.text(record.text())};
  const auto known = caller_of_tid_.find(caller.tid);
  if (known != caller_of_tid_.end() && callers_[known->second].pid == caller.pid &&
      callers_[known->second].process_start == caller.process_start) {
    callers_[known->second] = caller;
    return;
  }
  caller_of_tid_[caller.tid] = static_cast<uint32_t>(callers_.size());
  callers_.push_back(caller);
}

void CallDecoder::read_call(Record& record, Timestamp ts) {
  const auto told = record.payload.read<format::Call>();
  const auto caller = caller_of_tid_.find(told.tid);
  if (record.is_short()) return;
  if (caller == caller_of_tid_.end()) return builder_.count("record_malformed");
  const bool has_ended = record.head.type == format::RecordType::kReturn;
  const Timestamp begin = earlier_by(ts, told.age_ns);
  const Call call{.caller = caller->second,
                  .function = record.head.id,
                  .how = has_ended ? told.end : format::CallEnd::kUnseen,
                  .begin = begin,
                  .end = std::max(begin, earlier_by(ts, told.lag_ns)),
                  .frame = told.frame,
                  .deadline = std::clamp<Duration>(told.deadline_ns, 0, kMaxDuration),
                  .goes_on = !has_ended && told.lag_ns == 0};
  const auto [open, is_new] = open_.try_emplace({told.tid, begin, told.depth}, calls_.size());
  (is_new ? calls_.emplace_back() : calls_[open->second]) = call;
  if (has_ended) open_.erase(open);
}

void CallDecoder::read_gap(Record& record) {
  const auto gap = static_cast<format::ProbeGap>(record.word());
  const Timestamp begin = record.time();
  const Timestamp end = std::max(begin, record.time());
  if (record.is_short()) return;
  Timestamp& known = gaps_.try_emplace({gap, record.head.id, begin}, end).first->second;
  known = std::max(known, end);
}

void CallDecoder::note_gap(Timestamp ts) {
  for (const auto& [key, position] : open_) {
    Call& call = calls_[position];
    if (std::exchange(call.goes_on, false)) call.end = std::max(call.end, ts);
  }
}

const EventName& CallDecoder::name_of(uint16_t function) {
  if (function < names_.size() && names_[function].category) return names_[function];
  const auto [made_up, is_new] = made_up_names_.try_emplace(function);
  if (is_new) {
    builder_.count("name_missing");
    made_up->second = {.category = builder_.text(format::kCallCategory),
                       .name = builder_.text(fmt::format("function {}", function))};
  }
  return made_up->second;
}

void CallDecoder::finish(SystemThreads& threads, Timestamp end) {
  note_gap(end);
  std::vector<ProcessId> processes(callers_.size());
  const std::set<uint16_t> withdrawn = withdrawn_native_functions(builder_);
  for (const Call& call : calls_) {
    if (withdrawn.contains(call.function)) continue;
    const Caller& caller = callers_[call.caller];
    ProcessId& process = processes[call.caller];
    if (!process)
      process =
          threads.sampled_process(this, caller.pid, caller.process_start, caller.process_name);
    const ThreadId thread = threads.program_thread(process, caller.tid, call.end, true);
    if (!builder_[thread].name) builder_.at<&Thread::name>(thread) = caller.name;
    add_rows(call, thread);
  }
  calls_ = {};
  for (const auto& [key, until] : gaps_) {
    const auto [gap, function, begin] = key;
    if (withdrawn.contains(function)) continue;
    add_loss(gap, function, begin,
             gap == format::ProbeGap::kSwitchedOff ? std::max(until, end) : until);
  }
}

void CallDecoder::add_rows(const Call& call, ThreadId thread) {
  const EventName& name = name_of(call.function);
  const bool is_whole =
      call.how == format::CallEnd::kReturned || call.how == format::CallEnd::kThrew;
  Slice slice{.ts = call.begin,
              .dur = call.end - call.begin,
              .name = name.name,
              .category = name.category,
              .track_id = builder_.track_of(thread),
              .incomplete = !is_whole};
  if (!is_whole) builder_.count("begin_without_end");
  if (call.how == format::CallEnd::kThrew) {
    slice.arg_set_id = builder_.begin_args();
    builder_.add_arg(builder_.text("threw"), int64_t{1});
  }
  if (call.frame >= 0 && !name.keys.empty()) {
    slice.frame_id =
        builder_.add(Frame{.stream = name.keys.front().name,
                           .number = call.frame,
                           .ts = slice.ts,
                           .dur = is_whole ? slice.dur : MaybeInt(),
                           .deadline_ns = call.deadline != 0 ? call.deadline : MaybeInt(),
                           .status = is_whole ? FrameStatus::kOk : FrameStatus::kIncomplete,
                           .begin_utid = thread,
                           .end_utid = is_whole ? thread : ThreadId()});
    builder_.add(FrameScope{slice.ts, slice.dur, slice.track_id, slice.frame_id});
  }
  builder_.add(slice);
}

void CallDecoder::add_loss(format::ProbeGap gap, uint16_t function, Timestamp begin,
                           Timestamp end) {
  if (gap == format::ProbeGap::kSwitchedOff) builder_.count("probe_switched_off");
  const bool is_overrun = gap == format::ProbeGap::kOverrun;
  builder_.add(Loss{
      .source = builder_.text(
          function == 0 ? "probes" : fmt::format("probe of {}", builder_[name_of(function).name])),
      .ts = begin,
      .dur = end - begin,
      .reason = is_overrun ? LossReason::kKernelOverrun : LossReason::kNotReported});
}

}  // namespace weft
