#include "capture/stacks/python/sample_reader.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

namespace weft::stacks::python {
namespace {

/// It bounds their memory while the recorder is kept waiting.
constexpr size_t kMostReadings = 4096;
constexpr size_t kMostViewers = 16;
/// Long enough for a whole reading, and shorter than the kernel's usual turn of 0.7 ms or more.
constexpr Duration kTurn = 650 * kMicrosecond;

/// Where every CPU is busy, a reading must not wait for the next tick. From Linux 6.12, a thread
/// that asks for short turns mostly gets them at once. Before that, only a lower nice value helps,
/// which takes a privilege. A real-time priority could starve a CPU under a flood of samples.
void ask_for_prompt_turns() {
  struct {
    uint32_t size = 48;
    uint32_t policy = SCHED_OTHER;
    uint64_t flags = 0;
    int32_t nice = getpriority(PRIO_PROCESS, 0);
    uint32_t priority = 0;
    uint64_t turn = kTurn;
    uint64_t deadline = 0;
    uint64_t period = 0;
  } request;
  syscall(SYS_sched_setattr, 0, &request, 0);
  setpriority(PRIO_PROCESS, 0, -20);
}

}  // namespace

SampleReader::SampleReader(Interpreters& interpreters, std::vector<const PerfRing*> rings)
    : interpreters_(interpreters),
      rings_(std::move(rings)),
      end_signal_(eventfd(0, EFD_CLOEXEC), "a counter"),
      positions_(rings_.size()) {
  if (end_signal_.descriptor() < 0) throw std::system_error(errno, std::generic_category());
  // It chooses its own policy only after this has set one.
  const std::lock_guard lock(mutex_);
  thread_ = std::thread([this] { run(); });
  // It has inherited the recorder's policy, with which it might not even start.
  const sched_param none{};
  pthread_setschedparam(thread_.native_handle(), SCHED_OTHER, &none);
}

SampleReader::~SampleReader() {
  eventfd_write(end_signal_.descriptor(), 1);
  thread_.join();
}

void SampleReader::take(Readings& readings) {
  const std::lock_guard lock(mutex_);
  read_new_samples();
  readings.merge(readings_);
  readings_.clear();
}

void SampleReader::run() {
  {
    const std::lock_guard lock(mutex_);
    ask_for_prompt_turns();
  }
  std::vector<pollfd> files{{end_signal_.descriptor(), POLLIN}};
  for (const PerfRing* ring : rings_) files.push_back({ring->descriptor(), POLLIN});
  while (files.front().revents == 0) {
    if (::poll(files.data(), files.size(), -1) < 0 && errno != EINTR) return;
    for (pollfd& file : files) {
      if ((file.revents & ~POLLIN) != 0) file.fd = -1;
    }
    const std::lock_guard lock(mutex_);
    read_new_samples();
  }
}

void SampleReader::read_new_samples() {
  std::set<std::pair<uint32_t, uint32_t>> threads;
  for (size_t index = 0; index < rings_.size(); ++index) {
    rings_[index]->glance_at_samples(
        positions_[index], [&](uint32_t pid, uint32_t tid) { threads.emplace(pid, tid); });
  }
  for (const auto& [pid, tid] : threads) {
    if (readings_.size() >= kMostReadings) return;
    std::optional<Reading> reading = interpreters_.read(pid, tid);
    if (!reading) continue;
    if (viewers_.size() >= kMostViewers) viewers_.clear();
    ThreadViewer& viewer = viewers_.try_emplace(tid, tid, false).first->second;
    reading->is_waiting = viewer.find_wait().has_value();
    readings_[{tid, reading->begin}] = std::move(*reading);
  }
}

}  // namespace weft::stacks::python
