// Devices whose timer, or whose queued times, disagree with the stamps of their runs.
#include <fmt/core.h>

#include <cstdint>
#include <sstream>

#include "opencl/opencl_test.h"

namespace weft::test {
namespace {

constexpr int64_t kHourNs = 3'600'000'000'000;
constexpr int64_t kTimerErrorsNs[] = {0,        5'000'000'000, -5'000'000'000, 2'000'000,
                                      -100'000, 100'000,       3'000,          -3'000};

class OpenClClock : public OpenClTest {
 protected:
  /// Records 300 runs, and holds their starts against the true ones.
  void expect_starts_within_stated_error(int64_t timer_error_ns, int64_t queued_error_ns) const {
    SCOPED_TRACE(fmt::format("the timer is out by {} ns", timer_error_ns));
    output_of("rm -f starts.txt; " +
              recorded(fmt::format("TIMER_ERROR_NS={} QUEUED_ERROR_NS={} {}", timer_error_ns,
                                   queued_error_ns,
                                   over("timer_layer", "opencl_scenario short_lived_queues"))));
    const int64_t stated_ns =
        std::stoll(query("select error_ns from clock where name like '%(pid %)'"));
    // That of the host's clock, and of the test's own conversion.
    const int64_t other_error_ns =
        1000 + std::stoll(query("select max(error_ns) from clock where name not like '%(pid %)'"));

    std::istringstream truths(output_of("sort -n -u -k 1,1 starts.txt | cut -d ' ' -f 2"));
    std::istringstream starts(query("select ts from task_run order by ts"));
    int count = 0;
    int64_t worst_ns = 0;
    for (int64_t truth = 0, start = 0; truths >> truth && starts >> start; ++count) {
      worst_ns = std::max(worst_ns, std::abs(start - truth));
    }
    EXPECT_EQ(count, 300);
    EXPECT_LE(worst_ns, stated_ns + other_error_ns);
    // However slow the machine, the calls leave less doubt than the longest task's life.
    EXPECT_LE(stated_ns, 2 * std::stoll(query("select max(done_ts - submit_ts) from task")));
  }
};

TEST_F(OpenClClock, TheEnqueueCallsOverruleTheTimer) {
  for (const int64_t timer_error_ns : kTimerErrorsNs) {
    expect_starts_within_stated_error(timer_error_ns, 0);
    expect_runs_in_place();
  }
}

TEST_F(OpenClClock, TheTimerStandsInForImpossibleQueuedTimes) {
  for (const int64_t queued_error_ns : {-kHourNs, kHourNs}) {
    expect_starts_within_stated_error(0, queued_error_ns);
    expect_runs_in_place();
  }
}

TEST_F(OpenClClock, TheRunsOverruleBoth) {
  for (const int64_t timer_error_ns : kTimerErrorsNs) {
    expect_starts_within_stated_error(timer_error_ns, -kHourNs);
  }
}

}  // namespace
}  // namespace weft::test
