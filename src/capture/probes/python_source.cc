#include "capture/probes/python_source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "capture/programs/mapped_buffer.h"

namespace weft::probes {
namespace {

using format::kAcquire;
using format::kRelaxed;
using format::load;
using format::PythonNote;
using format::PythonProbes;

/// Native probes of a name stay until we hear that it is Python's.
constexpr Duration kListeningPeriod = 50 * kMillisecond;

template <size_t kSize>
std::string text_in(const char (&field)[kSize]) {
  return {field, strnlen(field, kSize)};
}

Timestamp time_within(uint64_t time_ns, Timestamp latest) {
  return Timestamp(static_cast<int64_t>(std::min(time_ns, static_cast<uint64_t>(latest.ns()))));
}

}  // namespace

PythonSource::PythonSource(const SystemContext& context, std::vector<Wish> wishes, bool is_expected)
    : wishes_(std::move(wishes)),
      is_expected_(is_expected),
      tell_(context.tell),
      deadline_(context.deadline),
      report_miss_(context.report_miss),
      writer_(context, no_subjects_) {}

void PythonSource::meet_programs_in(const std::string& folder) {
  const File file = File::open(folder + "/" + format::kPythonProbesFile, O_RDWR | O_CREAT | O_EXCL);
  fchmod(file.descriptor(), 0666);
  // Written out, so that no program finds the memory lacking later.
  file.write(std::string(sizeof(PythonProbes), '\0'));
  shared_ = {static_cast<PythonProbes*>(map_shared(file, sizeof(PythonProbes))),
             [](PythonProbes* mapping) { munmap(mapping, sizeof(PythonProbes)); }};
  shared_->wish_count = static_cast<uint32_t>(wishes_.size());
  for (size_t index = 0; index < wishes_.size(); ++index) {
    format::PythonWish& wish = shared_->wishes[index];
    wishes_[index].text.copy(wish.text, sizeof wish.text - 1);
    wish.is_for_frames = wishes_[index].is_for_frames ? 1 : 0;
  }
  publish_least_ranks();
}

void PythonSource::publish_least_ranks() {
  for (size_t index = 0; shared_ && index < wishes_.size(); ++index)
    format::store<kRelaxed>(shared_->wishes[index].least_rank, wishes_[index].least_rank);
}

bool PythonSource::may_take(const std::string& text) const {
  return (is_expected_ || (shared_ && load<kRelaxed>(shared_->was_read) != 0)) &&
         std::ranges::count(wishes_, text, &Wish::text) != 0;
}

bool PythonSource::has_taken(const std::string& text) const {
  for (size_t index = 0; shared_ && index < wishes_.size(); ++index) {
    const format::PythonWish& wish = shared_->wishes[index];
    if (wishes_[index].text == text &&
        (load<kRelaxed>(wish.was_called) != 0 ||
         load<kRelaxed>(wish.best_rank) >= format::kLeastProgramRank)) {
      return true;
    }
  }
  return false;
}

void PythonSource::note_program_function(const std::string& text) {
  for (Wish& wish : wishes_) {
    if (wish.text == text && wish.is_for_frames) wish.least_rank = format::kLeastProgramRank;
  }
  publish_least_ranks();
}

void PythonSource::note_native_lack(const MissingFunction& missing) {
  for (Wish& wish : wishes_) {
    if (wish.text == missing.wish) wish.native_lack = missing;
  }
}

void PythonSource::go_alone(const std::string& reason) {
  for (Wish& wish : wishes_) {
    wish.native_lack.emplace();
    wish.native_refusal = reason;
  }
}

Timestamp PythonSource::poll(Timestamp time) {
  if (!shared_) return kMaxTimestamp;
  hear(time);
  check_deadlines(time);
  return time + kListeningPeriod;
}

void PythonSource::flush() {
  if (shared_) {
    hear(now());
    writer_.remind_of_switch_offs();
  }
  writer_.flush();
}

void PythonSource::stop() {
  if (!shared_) return;
  flush();
  writer_.report_gaps();
  const std::string names(
      shared_->names, std::min<size_t>(load<kRelaxed>(shared_->name_bytes), sizeof shared_->names));
  for (size_t index = 0; index < wishes_.size(); ++index) {
    const format::PythonWish& wish = shared_->wishes[index];
    const auto line =
        wishes_[index].conclude({.has_python_run = load<kRelaxed>(shared_->was_read) != 0,
                                 .best_rank = load<kRelaxed>(wish.best_rank),
                                 .was_called = load<kRelaxed>(wish.was_called) != 0,
                                 .program_functions = names});
    if (line) tell_(*line);
  }
  shared_.reset();
}

void PythonSource::hear(Timestamp time) {
  writer_.reach(time);
  while (notes_read_ < PythonProbes::kMostNotes &&
         load<kAcquire>(shared_->notes[notes_read_].kind) != PythonNote::kUnwritten) {
    read_note(PythonNote(shared_->notes[notes_read_++]));
  }
  note_pauses(time);
  last_heard_ = time;
}

void PythonSource::read_note(const PythonNote& note) {
  const PythonFunction function{text_in(note.file), text_in(note.function), note.rank};
  const Timestamp time = time_within(note.time_ns, now());
  if (note.kind == PythonNote::kSwitchedOff) {
    if (!switched_off_.insert(function.name).second) return;
    writer_.note_gap(writer_.define(function.name, ""), format::ProbeGap::kSwitchedOff, time, time);
    return tell_(describe_switch_off(function.name, ""));
  }
  if (note.wish >= wishes_.size()) return;
  Wish& wish = wishes_[note.wish];
  if (note.kind == PythonNote::kPassedOver) {
    if (const auto line = wish.pass_over(function)) tell_(*line);
    return;
  }
  if (wish.chosen && wish.chosen->rank < function.rank)
    writer_.withdraw_python(std::exchange(wish.chosen, {})->name, wish.text, time);
  if (function.rank >= wish.best.rank) wish.best = function;
  if (note.kind == PythonNote::kChosen && function.rank == wish.best.rank) wish.chosen = function;
}

void PythonSource::note_pauses(Timestamp time) {
  const uint32_t ended = load<kAcquire>(shared_->pauses_ended);
  const uint32_t begun = load<kAcquire>(shared_->pauses_begun);
  if (begun == pauses_heard_) return;
  if (!std::exchange(has_told_of_pauses_, true)) {
    tell_(
        "calls of Python functions are missing while a thread is deep in its stack, lest that "
        "overflow; Python 3.12 and later have no such limit");
  }
  // Only the last one's times are known.
  const Timestamp last_begin = time_within(load<kRelaxed>(shared_->last_pause_begin_ns), time);
  const Timestamp begin = pause_begin_.value_or(
      begun - pauses_heard_ == 1 ? last_begin : std::min(last_begin, last_heard_));
  const bool goes_on = begun != ended;
  writer_.note_gap(writer_.define("Python functions", ""), format::ProbeGap::kPlacedLate, begin,
                   goes_on ? time : time_within(load<kRelaxed>(shared_->last_pause_end_ns), time));
  pause_begin_ = goes_on ? std::optional(begin) : std::nullopt;
  if (!goes_on) pauses_heard_ = begun;
}

/// The program reports a frame that ends late, but not one that never ends.
void PythonSource::check_deadlines(Timestamp time) {
  if (!deadline_ || !report_miss_) return;
  for (size_t index = 0; index < reported_.size(); ++index) {
    const format::OpenPythonFrame& frame = shared_->open_frames[index];
    const uint64_t begin_ns = load<kAcquire>(frame.begin_ns);
    const Timestamp begin = time_within(begin_ns, time);
    const uint32_t wish = load<kRelaxed>(frame.wish);
    if (begin_ns == 0 || time - begin < *deadline_ + kPatienceWithFrame || wish >= wishes_.size() ||
        frame.rank != wishes_[wish].best.rank ||
        std::exchange(reported_[index], begin_ns) == begin_ns) {
      continue;
    }
    report_miss_(
        overdue_frame(wishes_[wish].text, static_cast<int64_t>(frame.number), begin, time));
  }
}

}  // namespace weft::probes
