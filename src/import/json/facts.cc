#include "import/json/facts.h"

#include <string>

#include "import/json/decimal.h"
#include "import/json/faults.h"

namespace weft::json {
namespace {

constexpr size_t kLongestFact = 4 * kKiB;

/// A fact that gives the date at which ts is 0.
struct Base {
  std::string_view name;
  int power;  // of ten, from its unit to nanoseconds
};

constexpr Base kBases[] = {
    {"baseTimeNanoseconds", 0},  // Kineto, VizTracer
    {"beginningOfTime", 3},      // Clang
    {"profile_start_ts", 6},     // Bazel
};

void note_clock(std::string_view name, std::string_view value, uint64_t offset,
                Recording& recording) {
  TimeBase& time_base = recording.builder.time_base();
  if (name == "clock-domain" && value == "LINUX_CLOCK_MONOTONIC") {
    time_base[SystemClock::kMonotonic] = 0;
  }
  for (const Base& base : kBases) {
    if (name != base.name) continue;
    const MaybeInt date = scale_decimal(value, base.power);
    if (!date || !limits::is_valid_time(*date)) return;
    MaybeInt& known = time_base[SystemClock::kRealtime];
    if (!known) known = date;
    if (known != date) recording.repairs.note("time_bases_differ", offset);
  }
}

}  // namespace

void add_facts(std::string_view key, std::span<const Leaf> leaves, uint64_t offset,
               Recording& recording) {
  for (const Leaf& leaf : leaves) {
    // Deeper down are tables, such as stack frames and source files.
    if (leaf.path.find_first_of(".[") != std::string_view::npos) continue;
    if (leaf.text.size() > kLongestFact) continue;
    const std::string_view own_name = leaf.path.empty() ? key : leaf.path;
    note_clock(own_name, leaf.text, offset, recording);

    const bool needs_prefix = !leaf.path.empty() && key != "otherData" && key != "metadata";
    const std::string name = (needs_prefix ? std::string(key) + '.' : "").append(own_name);
    recording.builder.add(Metadata{recording.text(name), recording.text(leaf.text)});
  }
}

}  // namespace weft::json
