#include "capture/system/perf_source.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "capture/stacks/stack_source.h"
#include "capture/system/kernel_writer.h"
#include "capture/system/perf_decoder.h"
#include "capture/system/perf_follower.h"

namespace weft {

using namespace format;

namespace {

/// What the kernel lets any user lock for each CPU.
constexpr uint64_t kBufferBytes = 512 * kKiB;
constexpr Duration kDrainPeriod = 100 * kMillisecond;

/// Call stacks need rings too, so they get half where the user may lock little more.
uint64_t usual_buffer_bytes(const SystemContext& context) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const bool is_scarce = limit.rlim_cur / static_cast<rlim_t>(get_nprocs()) < kBufferBytes;
  return is_scarce && stack_rate_for(context) != 0 ? kBufferBytes / 2 : kBufferBytes;
}

class PerfSource : public SystemSource {
 public:
  PerfSource(PerfFollower follower, const SystemContext& context, Timestamp start)
      : follower_(std::move(follower)),
        writer_(context, context.wanted.sched ? SystemScope::kOwnThreads : SystemScope::kNoThreads,
                start),
        decoder_(writer_, context.wanted.sched, follower_.threads()),
        tell_(context.tell) {
    for (const PerfRing& ring : follower_.rings()) decoder_.add_cpu(ring.cpu());
  }

  Timestamp poll(Timestamp time) override {
    if (time >= next_drain_ || follower_.is_filling(0.125)) drain();
    return next_drain_;
  }

  void flush() override {
    drain();
    writer_.flush();
    follower_.forget_ended();
  }

  void watch_process(pid_t pid) override {
    const auto complain = [this](uint32_t tid, std::string_view reason, std::string_view remedy) {
      tell_(fmt::format("thread {} has no scheduler events ({}); to get them, {}", tid, reason,
                        remedy));
    };
    follower_.follow_process(
        static_cast<uint32_t>(pid),
        {.drain = [this] { drain(); },
         .followed = [this](uint32_t /*pid*/, uint32_t tid) { writer_.threads()[tid]; },
         .refused = complain});
  }

 private:
  void drain() {
    const Timestamp until = now();
    for (size_t i = 0; i < follower_.rings().size(); ++i) {
      if (follower_.rings()[i].take(decoder_.unread(i))) decoder_.note_full(i, now());
    }
    decoder_.decode_until(until);
    writer_.reach(until);
    next_drain_ = until + kDrainPeriod;
  }

  PerfFollower follower_;
  KernelWriter writer_;
  PerfDecoder decoder_;
  std::function<void(const std::string&)> tell_;
  Timestamp next_drain_;
};

}  // namespace

std::unique_ptr<SystemSource> start_perf(const SystemContext& context) {
  perf_event_attr switches = plain_perf_event();
  switches.context_switch = switches.comm = 1;
  PerfFollower follower({switches},
                        context.wanted.kernel_buffer_bytes.value_or(usual_buffer_bytes(context)));
  const Timestamp start = now();
  // From its fork on, so that the command is known as the recorder's child.
  if (context.launches_command) follower.follow_recorder();
  return std::make_unique<PerfSource>(std::move(follower), context, start);
}

}  // namespace weft
