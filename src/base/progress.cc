#include "base/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/job.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr Duration kLogPeriod = 5 * kSecond;

}  // namespace

Progress::Progress(std::string activity, uint64_t total)
    : activity_(std::move(activity)),
      total_(total),
      terminal_(isatty(STDERR_FILENO) != 0),
      start_(now()),
      next_(start_ + (terminal_ ? 500 * kMillisecond : kLogPeriod)) {}

void Progress::update(uint64_t done) {
  if (Job::current() != nullptr) return stop_if_asked();
  const Timestamp time = now();
  if (time < next_) return;
  next_ = time + (terminal_ ? 100 * kMillisecond : kLogPeriod);
  const std::string state = total_ == 0 ? fmt::format("{} s", (time - start_) / kSecond)
                                        : fmt::format("{}%", done * 100 / total_);
  const std::string line = fmt::format("weft: {}, {}", printable(activity_), state);
  std::fputs((terminal_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
  drawn_ = terminal_;
}

void Progress::erase() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

}  // namespace weft
