#include "capture/system/subject_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "capture/system/origins.h"

namespace weft {
namespace {

/// The looks begin this close together, while launchers give way to programs, and then grow apart.
constexpr Duration kFirstLookPeriod = 20 * kMillisecond;
constexpr Duration kLongestLookPeriod = kSecond;

std::string command_line_of(uint32_t pid) {
  std::string text = read_small_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  std::ranges::replace(text, '\0', ' ');
  return std::string(trim(text).substr(0, format::kMaxTextBytes + 1));
}

}  // namespace

SubjectSource::SubjectSource(const SystemContext& context)
    : chunks_(context.open_stream(), format::SystemScope::kNoThreads, now()),
      processes_(context),
      attached_(context.attached) {
  if (attached_) processes_.add(static_cast<uint32_t>(*attached_));
}

std::vector<pid_t> SubjectSource::look() {
  std::map<std::pair<Timestamp, uint32_t>, ProcessStat> living;
  for (const uint32_t pid : processes_.list_now()) {
    const auto stat = read_process_stat(pid);
    if (!stat) continue;
    // A child that had ended before we attached, and is not yet reaped, has no part in the trace.
    const bool is_leftover = attached_ && std::cmp_not_equal(pid, *attached_) && stat->is_exiting &&
                             stat->start < start_ && !subjects_.contains({stat->start, pid});
    if (!is_leftover) living[{stat->start, pid}] = *stat;
  }
  std::vector<pid_t> pids;
  pids.reserve(living.size());
  for (const auto& [identity, stat] : living) {
    update(identity.second, stat);
    pids.push_back(static_cast<pid_t>(identity.second));
  }
  // Its pid may go to another from now on.
  if (attached_ && std::ranges::count(pids, *attached_) == 0) attached_.reset();
  return pids;
}

void SubjectSource::update(uint32_t pid, const ProcessStat& stat) {
  const auto [entry, is_new] = subjects_.try_emplace({stat.start, pid});
  Subject& subject = entry->second;
  if (is_new) {
    newcomers_.push_back(static_cast<pid_t>(pid));
    subject.origin = read_origin(pid);
    subject.origin.flags = format::Origin::kSubject;
    if (attached_ == static_cast<pid_t>(pid)) subject.origin.flags |= format::Origin::kAttached;
    if (const auto parent = processes_.watched_parent_of(pid)) {
      subject.parent = parent->first;
      subject.parent_start = parent->second;
    }
  }
  // Reading it takes a lock of the process's, so that is done only after what may be an exec.
  if (std::exchange(subject.name, stat.name) != stat.name || subject.command.empty())
    subject.command = command_line_of(pid);
}

Timestamp SubjectSource::poll(Timestamp time) {
  if (time >= next_look_) {
    look();
    next_look_ = time + std::clamp(2 * (time - start_), kFirstLookPeriod, kLongestLookPeriod);
  }
  // It is not worth a wake-up of its own.
  return kMaxTimestamp;
}

void SubjectSource::flush() {
  for (auto& [identity, subject] : subjects_) {
    const auto stat = read_process_stat(identity.second);
    subject.is_alive = stat && stat->start == identity.first;
    if (subject.is_alive) update(identity.second, *stat);
    format::Draft note(format::RecordType::kThreadInfo);
    note.payload()
        .word(format::kUnknownThread)
        .word(identity.second)
        .word(static_cast<format::Word>(identity.first.ns()))
        .text("")
        .text(subject.name.c_str());
    pack_origin(subject.origin, note.payload());
    note.payload()
        .word(subject.parent)
        .word(static_cast<format::Word>(subject.parent_start.ns()))
        .text(subject.command.c_str());
    chunks_.advance_to(now());
    chunks_.make_room();
    chunks_.add(note);
  }
  chunks_.flush();
  std::erase_if(subjects_, [](const auto& entry) { return !entry.second.is_alive; });
}

void SubjectSource::finish() {
  look();
  flush();
}

}  // namespace weft
