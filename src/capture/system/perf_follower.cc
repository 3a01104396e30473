#include "capture/system/perf_follower.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "capture/system/merge.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

/// A process that starts threads without pause is followed as far as this many listings get.
constexpr int kMostListings = 4;

std::vector<uint32_t> children_by_search(uint32_t pid) {
  std::vector<uint32_t> children = numbered_entries("/proc");
  std::erase_if(children, [&](uint32_t other) {
    return read_process_stat(other).value_or(ProcessStat()).parent != pid;
  });
  return children;
}

}  // namespace

std::vector<uint32_t> children_of_process(uint32_t pid) {
  // Only a kernel with CONFIG_PROC_CHILDREN lists them.
  if (access("/proc/thread-self/children", R_OK) != 0) return children_by_search(pid);
  std::vector<uint32_t> children;
  for (const uint32_t tid : threads_of(pid)) {
    std::istringstream list(
        read_small_file(fmt::format("/proc/{}/task/{}/children", pid, tid)).value_or(""));
    for (uint32_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<size_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

PerfFollower::PerfFollower(std::vector<perf_event_attr> events, uint64_t ring_bytes)
    : rings_(PerfRing::open_all(ring_bytes)) {
  start_anew(std::move(events));
}

void PerfFollower::start_anew(std::vector<perf_event_attr> events) {
  attributes_ = std::move(events);
  threads_.clear();
  follows_all_ = false;
  if (attributes_.empty()) return;
  for (perf_event_attr& event : attributes_) event.inherit = 1;
  attributes_.front().task = 1;
  has_ids_ = (attributes_.front().sample_type & PERF_SAMPLE_ID) != 0;
}

bool PerfFollower::is_filling(double share) const {
  return std::ranges::any_of(rings_, [&](const PerfRing& ring) { return ring.fill() > share; });
}

void PerfFollower::follow_command() {
  follow(0, true);
  follows_all_ = true;
}

void PerfFollower::follow_recorder() {
  follow(0, false);
  follows_all_ = true;
}

void PerfFollower::follow(uint32_t tid, bool from_exec) {
  // All or none, so that a second try adds no event twice.
  std::vector<File> opened;
  opened.reserve(attributes_.size() * rings_.size());
  for (perf_event_attr event : attributes_) {
    if (from_exec) event.disabled = event.enable_on_exec = 1;
    for (const PerfRing& ring : rings_)
      opened.push_back(ring.follow(static_cast<pid_t>(tid), event));
  }
  std::ranges::move(opened, std::back_inserter(events_));
}

void PerfFollower::follow_process(uint32_t pid, const Listener& listener) {
  if (follows_all_) return;
  listener.drain();
  for (std::vector pending{pid}; !pending.empty();) {
    const uint32_t process = pending.back();
    pending.pop_back();
    if (process == static_cast<uint32_t>(getpid()) || threads_.contains(process)) continue;
    follow_threads(process, listener);
    const std::vector<uint32_t> children = children_of_process(process);
    listener.drain();
    pending.insert(pending.end(), children.begin(), children.end());
  }
}

/// Some are kept for the rest of the recorder. Each follower may have a few even of those, so that
/// a program's first threads get every kind of event.
bool PerfFollower::has_descriptors_for_a_thread() const {
  const size_t limit = descriptor_limit();
  const size_t reserve = std::min<size_t>(limit / 4, 512);
  const size_t needed = attributes_.size() * rings_.size();
  const size_t kept = events_.size() + needed <= reserve / 8 ? reserve / 2 : reserve;
  // The kernel gives the lowest number that is free.
  const File next(eventfd(0, EFD_CLOEXEC), "a counter");
  return next.descriptor() >= 0 && static_cast<size_t>(next.descriptor()) + needed + kept <= limit;
}

void PerfFollower::follow_threads(uint32_t pid, const Listener& listener) {
  const auto refuse = [&](uint32_t tid, std::string_view reason, std::string_view remedy) {
    if (!has_complained_ && process_is_running(static_cast<pid_t>(tid))) {
      has_complained_ = true;
      listener.refused(tid, reason, remedy);
    }
  };
  // A thread that starts meanwhile has either inherited its events, or is in the next list.
  bool found = true;
  for (int round = 0; round < kMostListings && std::exchange(found, false); ++round) {
    const std::vector<uint32_t> listed = threads_of(pid);
    listener.drain();
    for (const uint32_t tid : listed) {
      if (threads_.contains(tid)) continue;
      if (!has_descriptors_for_a_thread()) {
        refuse(tid, "too many open files, also for any later thread", "raise ulimit -n");
        continue;
      }
      try {
        follow(tid, false);
      } catch (const Error& error) {
        refuse(tid, error.what(), geteuid() == 0 ? "see weft doctor" : "run as root");
        continue;
      }
      threads_.insert(tid);
      if (listener.followed) listener.followed(pid, tid);
      found = true;
    }
  }
}

std::optional<PerfRecord> PerfFollower::peek(PerfRing& ring) const {
  ByteCursor bytes(ring.peek());
  if (bytes.at_end()) return std::nullopt;
  return PerfRecord::read(bytes, has_ids_);
}

void PerfFollower::read_until(Timestamp time,
                              const std::function<void(size_t, PerfRecord&)>& visit) {
  const auto next_time = [this](PerfRing& ring) {
    const std::optional<PerfRecord> record = peek(ring);
    return record ? std::optional(record->time) : std::nullopt;
  };
  merge_by_time(rings_, time, next_time, [&](PerfRing& ring) {
    PerfRecord record = *peek(ring);
    if (!follows_all_) {
      const uint32_t tid = ByteCursor(record.body).read<PerfTask>().tid;
      if (record.header.type == PERF_RECORD_FORK) threads_.insert(tid);
      if (record.header.type == PERF_RECORD_EXIT) threads_.erase(tid);
    }
    visit(static_cast<size_t>(&ring - rings_.data()), record);
    ring.pop();
  });
}

void PerfFollower::control(unsigned long request) const {
  for (const File& event : events_) ioctl(event.descriptor(), request, 0);
}

void PerfFollower::forget_ended() {
  if (follows_all_) return;
  std::vector<pollfd> states;
  states.reserve(events_.size());
  for (const File& event : events_) states.push_back({.fd = event.descriptor()});
  if (::poll(states.data(), states.size(), 0) <= 0) return;
  // An event hangs up when its thread and all that this started have ended.
  std::vector<File> living;
  for (size_t index = 0; index < states.size(); ++index) {
    if ((states[index].revents & POLLHUP) == 0) living.push_back(std::move(events_[index]));
  }
  events_ = std::move(living);
}

}  // namespace weft
