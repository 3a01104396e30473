#include "remote/client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>

#include "base/byte_cursor.h"
#include "base/number.h"

namespace weft::remote {
namespace {

/// The recorder has dealt with the first three: the command's turn, its own, and giving up on that.
constexpr int kMostInterrupts = 4;
constexpr size_t kInputPiece = 32 * kKiB;

/// Writes to the board, and pings it even while we wait for a pager or a slow disk.
class Downlink {
 public:
  Downlink(int descriptor, Duration ping_period)
      : descriptor_(descriptor),
        ping_period_(ping_period),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void send(FrameType type, std::string_view payload) {
    const std::lock_guard held(mutex_);
    unsent_ += encode_frame(type, payload);
    changed_.notify_one();
  }

 private:
  void run(const std::stop_token& stop) {
    for (std::unique_lock held(mutex_); !stop.stop_requested();) {
      if (!changed_.wait_for(held, stop, ping_period_, [this] { return !unsent_.empty(); }))
        unsent_ = encode_frame(FrameType::kPing);
      const ssize_t count = write(descriptor_, unsent_.data(), unsent_.size());
      if (count > 0) unsent_.erase(0, static_cast<size_t>(count));
      if (count < 0 && errno != EAGAIN) return;
      if (unsent_.empty()) continue;
      held.unlock();
      pollfd room{descriptor_, POLLOUT};
      poll(&room, 1, 50);
      held.lock();
    }
  }

  int descriptor_;
  std::chrono::nanoseconds ping_period_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string unsent_;
  std::jthread thread_;
};

/// A job in the background would be stopped for reading its terminal.
bool may_read_input() { return isatty(STDIN_FILENO) == 0 || tcgetpgrp(STDIN_FILENO) == getpgrp(); }

class JobFollower {
 public:
  JobFollower(Ssh& ssh, const Job& job, LocalFiles& files, const HeldSignals& signals)
      : ssh_(ssh),
        signals_(signals),
        has_command_(!job.command.empty()),
        timeout_(job.link_timeout),
        files_(files),
        downlink_(ssh.input(), std::min(job.link_timeout / 5, kSecond)),
        wants_input_(has_command_) {}

  Arrival run(FrameReader frames) &&;

 private:
  void hear(const Frame& frame);
  void store(const Frame& frame);
  void show(int descriptor, std::string_view bytes);
  void pass_input();
  void take_signal();
  void pass_signal(int number) { downlink_.send(FrameType::kSignal, std::to_string(number)); }

  Ssh& ssh_;
  const HeldSignals& signals_;
  const File signal_source_ = signals_.pollable();
  bool has_command_;
  Duration timeout_;
  LocalFiles& files_;
  Downlink downlink_;
  bool wants_input_;
  std::vector<EncodedBlock> snapshot_;
  Arrival arrival_;
  int interrupts_ = 0;
  bool can_store_ = true;
  std::set<int> closed_;
};

Arrival JobFollower::run(FrameReader frames) && {
  try {
    for (Timestamp last_heard = now();;) {
      while (const auto frame = frames.next()) {
        hear(*frame);
        last_heard = now();
      }
      if (arrival_.status) break;

      pollfd events[] = {{ssh_.output(), POLLIN},
                         {wants_input_ && may_read_input() ? STDIN_FILENO : -1, POLLIN},
                         {signal_source_.descriptor(), POLLIN}};
      poll(events, std::size(events), 100);
      if (events[0].revents != 0) {
        last_heard = now();
        if (!frames.fill_from(ssh_.output()))
          throw LinkError(fmt::format("lost the link to {}", ssh_.name()));
      }
      if (events[1].revents != 0) pass_input();
      take_signal();
      if (now() - last_heard > timeout_) {
        throw LinkError(fmt::format("lost the link to {}: nothing has come for {}", ssh_.name(),
                                    format_duration(timeout_)));
      }
    }
  } catch (const Error& error) {
    arrival_.failure = error.what();
  }
  return std::move(arrival_);
}

void JobFollower::hear(const Frame& frame) {
  switch (frame.type) {
    case FrameType::kOutput: return show(STDOUT_FILENO, frame.payload);
    case FrameType::kErrors: return show(STDERR_FILENO, frame.payload);
    case FrameType::kInputTaken: wants_input_ = true; return;
    case FrameType::kExit: arrival_.status = parse_as<int>(frame.payload).value_or(1); return;
    default: break;
  }
  if (!can_store_) return;
  try {
    store(frame);
  } catch (const Error& error) {
    // As with weft record, the command runs on.
    warn(error.what() + files_.abandon());
    can_store_ = false;
    if (!has_command_) pass_signal(SIGTERM);
    arrival_.trace_bytes = 0;
  }
}

void JobFollower::store(const Frame& frame) {
  const auto bytes = std::as_bytes(std::span(frame.payload));
  if (frame.type == FrameType::kTraceBytes) {
    files_.write(bytes);
    arrival_.trace_bytes += bytes.size();
  } else if (frame.type == FrameType::kEndPart) {
    files_.end_part();
  } else if (frame.type == FrameType::kSnapshotBlock) {
    ByteCursor block(bytes);
    const auto header = block.read<format::BlockHeader>();
    snapshot_.push_back({header, {block.rest().begin(), block.rest().end()}});
  } else if (frame.type == FrameType::kEndSnapshot) {
    files_.add_snapshot(!frame.payload.empty(), [&](BlockSink& sink) {
      for (const EncodedBlock& block : std::exchange(snapshot_, {})) sink.add(block);
    });
  } else if (frame.type == FrameType::kOutcome) {
    arrival_.outcome = Outcome::decode(frame.payload);
  }
}

void JobFollower::take_signal() {
  const auto signal = signals_.wait(0);
  if (!signal) return;
  pass_signal(signal->number);
  if (!signal->asks_to_stop()) return;
  if (++interrupts_ == kMostInterrupts) throw LinkError("gave up on " + ssh_.name());
  if (interrupts_ == kMostInterrupts - 1)
    warn("once more gives up what is still to come of the trace");
}

void JobFollower::show(int descriptor, std::string_view bytes) {
  while (!bytes.empty() && !closed_.contains(descriptor)) {
    pollfd events[] = {{descriptor, POLLOUT}, {signal_source_.descriptor(), POLLIN}};
    const bool is_stalled = poll(events, std::size(events), 1000) == 0;
    if (events[1].revents != 0) take_signal();
    if (events[0].revents != 0) {
      // A pipe that has room takes this much without waiting.
      const ssize_t count =
          write(descriptor, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
      if (count >= 0) bytes.remove_prefix(static_cast<size_t>(count));
      if (count >= 0 || errno == EAGAIN) continue;
      if (errno != EPIPE) warn(system_error("cannot write the command's output").what());
    } else if (!is_stalled || interrupts_ == 0) {
      continue;
    }
    // The command learns of it as it would have here.
    closed_.insert(descriptor);
    downlink_.send(FrameType::kClose, std::to_string(descriptor));
  }
}

/// A piece at a time, so that a command which reads nothing holds up no signal.
void JobFollower::pass_input() {
  char bytes[kInputPiece];
  const ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
  if (count < 0 && errno == EAGAIN) return;
  downlink_.send(FrameType::kInput, {bytes, static_cast<size_t>(std::max<ssize_t>(count, 0))});
  wants_input_ = false;
}

}  // namespace

Arrival run_job(Ssh& ssh, FrameReader frames, const Job& job, LocalFiles& files,
                const HeldSignals& signals) {
  ssh.send(encode_frame(FrameType::kJob, job.encode()));
  return JobFollower(ssh, job, files, signals).run(std::move(frames));
}

}  // namespace weft::remote
