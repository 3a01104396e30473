// planted SHAPE CAUSE PLANTS [LEAST MOST [MS]]: a pipeline with delays of a known cause, each from
// LEAST to MOST typical frames long, or else that many times MS. CAUSE may be "all"; with "none",
// PLANTS is a number of frames.
//
// It prints the right answer for each frame that a plant made late, as a line of JSON. Which those
// are, it judges by its own clock.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include "shapes.h"

namespace planted {
namespace {

constexpr size_t kMostFrames = 200'000;

void print_answer(int64_t frame, std::string_view role, std::string_view cause,
                  std::string_view kind = "", std::string_view culprit = "", int64_t late_ns = 0,
                  int64_t planted_ns = 0) {
  std::cout << R"({"frame":)" << frame << R"(,"role":")" << role << R"(","cause":")" << cause
            << R"(","kind":")" << kind << R"(","culprit":")" << culprit << R"(","late_ns":)"
            << late_ns << R"(,"planted_ns":)" << planted_ns << "}\n";
}

class Camera {
 public:
  Camera(std::string_view shape, Host& host, Accelerator& accelerator)
      : host_(host), pipeline_(start_pipeline(shape, host, accelerator, [this](const Frame& frame) {
          finish(frame);
        })) {
    refill();
    const int64_t first = next_;
    for (int i = 0; i < 24; ++i) take({});
    settle();
    std::vector<int64_t> all;
    for (int place = 0; place < pipeline_.batch; ++place) {
      std::vector<int64_t> durations;
      for (int64_t number = first + place; number < first + 24; number += pipeline_.batch)
        durations.push_back(duration_of(number));
      typical_at_.push_back(median(durations));
      all.insert(all.end(), durations.begin(), durations.end());
    }
    typical_ = median(all);
  }

  /// Returns whether it made its frame late: a batch or a faster branch may absorb it.
  bool plant(const Answer& answer, double size, int64_t unit_ns, int64_t calm_frames) {
    refill();
    for (int64_t i = 0; i < calm_frames; ++i) take({});
    const auto ns =
        static_cast<int64_t>(size * static_cast<double>(unit_ns != 0 ? unit_ns : typical_));
    const int64_t first = next_;
    if (answer.cause == Cause::kOverload) {
      overload(size);
    } else if (answer.cause == Cause::kSlowSpell) {
      for (int i = 0; i < 8; ++i)
        take({answer.cause, pipeline_.preprocessors * (pipeline_.period_ns + ns / 8)});
    } else {
      take({answer.cause, ns});
    }
    const int64_t planted = next_ - 1;
    settle();
    if (!is_late(planted)) return false;

    const std::string_view culprit = answer.culprit.empty() ? pipeline_.bottleneck : answer.culprit;
    const auto tell = [&](int64_t number) {
      if (!is_late(number)) return;
      // Much of a wait for the disk is the kernel's work on a CPU, so its size is not known.
      const bool has_size = number == planted && first == planted && answer.cause != Cause::kIo;
      print_answer(number, number == planted ? "planted" : "queued", answer.name, answer.kind,
                   culprit, lateness_of(number), has_size ? ns : 0);
    };
    for (int64_t number = first; number < planted; ++number) tell(number);
    for (int64_t number = planted; number < next_ && is_hit(number); ++number) tell(number);
    return true;
  }

  bool can_be_overloaded() const { return pipeline_.source == Source::kQueues; }

  void run_calmly(int64_t frames) {
    const int64_t first = next_;
    for (int64_t i = 0; i < frames; ++i) take({});
    settle();
    for (int64_t number = first; number < next_; ++number) {
      if (is_late(number)) print_answer(number, "late", "none");
      if (times_[number].ran_long) print_answer(number, "ran_long", "none");
    }
  }

  /// Lets the last frames end.
  void stop() {
    while (next_ % pipeline_.batch != 0) take({});
    while (ended_ < next_) sleep_for(1000 * kUs);
    sleep_for(1000 * kUs);
  }

 private:
  struct Times {
    int64_t begin = 0;
    std::atomic<int64_t> end = 0;
    bool ran_long = false;
    bool is_dropped = false;
  };

  static int64_t median(std::vector<int64_t> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

  /// A pipeline that runs free takes a while to fill.
  void refill() {
    for (int i = 0; pipeline_.source == Source::kRunsFree && i < 2 * pipeline_.capacity; ++i)
      take({});
  }

  void take(const Plant& plant) {
    if (pipeline_.source == Source::kRunsFree) return begin(plant, now());
    sleep_for(due_ - now());
    begin(plant, due_);
    due_ += pipeline_.period_ns;
  }

  void begin(const Plant& plant, int64_t ts) {
    Times& times = times_.at(next_);
    times.begin = ts;
    times.is_dropped = pipeline_.source == Source::kDrops && next_ - ended_ >= pipeline_.capacity;
    const Frame frame{next_, weft_frame_begin_at(stream_, next_, ts), plant};
    ++next_;
    if (!times.is_dropped) return pipeline_.submit(frame);
    weft_frame_drop(frame.handle);
    times.end = ts;
    ++ended_;
  }

  void finish(const Frame& frame) {
    weft_frame_end(frame.handle);
    times_[frame.number].ran_long = host_.has_run_long();
    times_[frame.number].end = now();
    ++ended_;
  }

  /// Frames come as fast as a queue of some length lets them, for longer than the calm between.
  void overload(double size) {
    const auto in_flight = pipeline_.capacity + static_cast<int64_t>(size * pipeline_.capacity + 1);
    for (int64_t i = 0; i < 16 + in_flight; ++i) {
      sleep_for(pipeline_.period_ns * 2 / 5);
      while (next_ - ended_ >= in_flight) sleep_for(300 * kUs);
      begin({}, now());
    }
    due_ = now() + pipeline_.period_ns;
  }

  /// Takes plain frames until all earlier ones have ended, and one after them was on time.
  void settle() {
    for (int64_t number = std::exchange(settled_, next_); true; ++number) {
      while (times_[number].end == 0) take({});
      if (number >= settled_ && (typical_ == 0 || !is_hit(number) || number > settled_ + 200))
        break;
    }
  }

  int64_t duration_of(int64_t number) const { return times_[number].end - times_[number].begin; }
  int64_t lateness_of(int64_t number) const {
    return duration_of(number) - typical_at_[number % pipeline_.batch];
  }
  bool is_late(int64_t number) const {
    return times_[number].end != 0 && lateness_of(number) > typical_ / 4;
  }
  bool is_hit(int64_t number) const { return is_late(number) || times_[number].is_dropped; }

  Host& host_;
  std::vector<Times> times_ = std::vector<Times>(kMostFrames);
  std::atomic<int64_t> ended_ = 0;
  const Pipeline pipeline_;
  const weft_stream stream_ = weft_stream_open("camera", 0);
  int64_t due_ = now() + 5000 * kUs;
  int64_t next_ = 0;
  int64_t settled_ = 0;
  int64_t typical_ = 0;
  std::vector<int64_t> typical_at_;
};

int run(std::span<char*> words) {
  const std::string_view cause = words[2];
  const int plants = std::stoi(words[3]);
  Accelerator& accelerator = Accelerator::in_shared_memory();
  Host host(accelerator);
  Camera camera(words[1], host, accelerator);

  std::mt19937 random(1);
  std::uniform_real_distribution size(words.size() > 4 ? std::stod(words[4]) : 0.5,
                                      words.size() > 5 ? std::stod(words[5]) : 3.0);
  const int64_t unit_ns = words.size() > 6 ? std::stoi(words[6]) * 1000 * kUs : 0;
  if (cause == "none") camera.run_calmly(plants);
  for (const Answer& answer : kAnswers) {
    if (cause != answer.name && cause != "all") continue;
    if (answer.cause == Cause::kOverload && !camera.can_be_overloaded()) continue;
    if (answer.cause == Cause::kRealTimeHog && !host.has_real_time()) {
      std::fputs("planted: no real-time hog, since that priority needs root\n", stderr);
      continue;
    }
    for (int done = 0, tried = 0; done < plants && tried < 3 * plants + 5; ++tried) {
      const auto calm_frames = static_cast<int64_t>(4 + random() % 3);
      if (camera.plant(answer, size(random), unit_ns, calm_frames)) ++done;
    }
  }
  camera.stop();
  std::cout.flush();
  std::_Exit(0);  // The threads still use all of this.
}

}  // namespace
}  // namespace planted

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: planted SHAPE CAUSE PLANTS [LEAST MOST [MS]]");
  return planted::run({argv, static_cast<size_t>(argc)});
} catch (const std::exception& error) {
  std::fprintf(stderr, "planted: %s\n", error.what());
  return 2;
}
