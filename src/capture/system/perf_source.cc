#include "capture/system/perf_source.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <unordered_set>

#include "base/error.h"
#include "capture/system/kernel_writer.h"
#include "capture/system/perf_decoder.h"
#include "capture/system/perf_ring.h"
#include "capture/system/proc.h"

namespace weft {

using namespace format;

namespace {

/// What the kernel lets any user lock for each CPU.
constexpr uint64_t kBufferBytes = 512 * kKiB;
constexpr Duration kDrainPeriod = 100 * kMillisecond;

class PerfSource : public SystemSource {
 public:
  PerfSource(std::vector<PerfRing> rings, std::vector<File> events, const SystemContext& context,
             Timestamp start)
      : rings_(std::move(rings)),
        events_(std::move(events)),
        writer_(context, context.wanted.sched ? SystemScope::kOwnThreads : SystemScope::kNoThreads,
                start),
        decoder_(writer_, context.wanted.sched, context.launches_command ? nullptr : &followed_),
        tell_(context.tell),
        follows_all_(context.launches_command) {
    for (const PerfRing& ring : rings_) decoder_.add_cpu(ring.cpu());
  }

  Timestamp poll(Timestamp time) override {
    const auto is_filling = [](const PerfRing& ring) { return ring.fill() > 0.125; };
    if (time >= next_drain_ || std::ranges::any_of(rings_, is_filling)) drain();
    return next_drain_;
  }

  void flush() override {
    drain();
    writer_.flush();
    // An event hangs up when its thread and all that this started have ended.
    std::erase_if(events_, [](const File& event) {
      pollfd state{.fd = event.descriptor()};
      return ::poll(&state, 1, 0) == 1 && (state.revents & POLLHUP) != 0;
    });
  }

  void watch_process(pid_t pid) override {
    if (follows_all_) return;
    // A thread that starts meanwhile has either inherited its events, or is in the next list.
    for (int round = 0; round < 4; ++round) {
      const std::vector<uint32_t> threads = threads_of(static_cast<uint32_t>(pid));
      drain();
      const size_t before = followed_.size();
      for (const uint32_t tid : threads) follow(tid);
      if (followed_.size() == before) break;
    }
  }

 private:
  void follow(uint32_t tid) {
    if (followed_.contains(tid)) return;
    try {
      for (const PerfRing& ring : rings_) events_.push_back(ring.follow(static_cast<pid_t>(tid)));
      followed_.insert(tid);
      writer_.threads()[tid];
    } catch (const Error& error) {
      if (!process_of(tid) || std::exchange(has_complained_, true)) return;
      tell_(fmt::format("thread {} has no scheduler events ({}); run as root to get them", tid,
                        error.what()));
    }
  }

  void drain() {
    const Timestamp until = now();
    for (size_t i = 0; i < rings_.size(); ++i) {
      if (rings_[i].take(decoder_.unread(i))) decoder_.note_full(i, now());
    }
    decoder_.decode_until(until);
    writer_.reach(until);
    next_drain_ = until + kDrainPeriod;
  }

  std::vector<PerfRing> rings_;
  std::vector<File> events_;
  std::unordered_set<uint32_t> followed_;
  KernelWriter writer_;
  PerfDecoder decoder_;
  std::function<void(const std::string&)> tell_;
  /// Every process that matters has inherited our own events.
  bool follows_all_;
  bool has_complained_ = false;
  Timestamp next_drain_;
};

}  // namespace

std::unique_ptr<SystemSource> start_perf(const SystemContext& context) {
  std::vector<PerfRing> rings =
      PerfRing::open_all(context.wanted.kernel_buffer_bytes.value_or(kBufferBytes));
  const Timestamp start = now();
  std::vector<File> events;
  if (context.launches_command) {
    for (const PerfRing& ring : rings) events.push_back(ring.follow(0));
  }
  return std::make_unique<PerfSource>(std::move(rings), std::move(events), context, start);
}

}  // namespace weft
