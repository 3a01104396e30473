#include "stage.h"

#include <cstdint>
#include <ctime>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace what_if {
namespace {

/// About 10 µs of arithmetic, so that reading the clock is a small part of the work.
constexpr int kStepsPerReading = 6000;

Milliseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Milliseconds Stage::time_for(long frame) const {
  const std::string_view letters = name;
  std::vector<long> key(letters.begin(), letters.end());
  key.push_back(frame);
  std::seed_seq seed(key.begin(), key.end());
  std::minstd_rand random(seed);
  return usual * std::uniform_real_distribution(1 - jitter, 1 + jitter)(random);
}

void Changes::add(const std::string& change) {
  std::istringstream text(change);
  std::string name;
  double factor = 0;
  if (!std::getline(text, name, '=') || !(text >> factor) || !text.eof() || factor < 0) {
    throw std::invalid_argument("\"" + change + "\" is not NAME=FACTOR");
  }
  unapplied_[name] = factor;
}

Stage Changes::stage(const char* name, double usual_ms, double jitter) {
  const auto change = unapplied_.extract(name);
  return {name, Milliseconds(usual_ms * (change ? change.mapped() : 1)), jitter};
}

void Changes::check_all_applied() const {
  if (unapplied_.empty()) return;
  throw std::invalid_argument("this pipeline has no stage \"" + unapplied_.begin()->first + "\"");
}

void use_cpu(Milliseconds time) {
  const Milliseconds end = thread_cpu_time() + time;
  volatile uint64_t result = 1;
  while (thread_cpu_time() < end) {
    uint64_t state = result;
    for (int step = 0; step < kStepsPerReading; ++step) {
      state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15;
    }
    result = state;
  }
}

}  // namespace what_if
