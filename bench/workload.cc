// workload steady SCOPES PER_SECOND    scopes at a set rate
// workload irregular SCOPES            200 names at random, lasting from 0.1 to 100 µs
// workload nested SCOPES               two threads, three levels, 200 names
#include <unistd.h>
#include <weft/weft.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>

namespace {

const std::array<std::string, 200> kNames = [] {
  std::array<std::string, 200> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = "operator " + std::to_string(i);
  return names;
}();

void spin_for(double ns) {
  for (const uint64_t end = weft_now_ns() + static_cast<uint64_t>(ns); weft_now_ns() < end;) {
  }
}

void steady(long scopes, long per_second) {
  constexpr long kBatch = 10'000;
  const uint64_t start = weft_now_ns();
  for (long done = 0; done < scopes; done += kBatch) {
    const auto due = start + static_cast<uint64_t>(1e9 * static_cast<double>(done) /
                                                   static_cast<double>(per_second));
    if (const uint64_t now = weft_now_ns(); now < due) {
      usleep(static_cast<useconds_t>((due - now) / 1000));
    }
    for (long i = 0; i < kBatch; i += 2) {
      WEFT_SCOPE("bench", "outer");
      WEFT_SCOPE("bench", "inner");
    }
  }
  std::printf("%.3f\n", static_cast<double>(weft_now_ns() - start) / 1e9);
}

void irregular(long scopes) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> decades(0, 3);
  for (long i = 0; i < scopes; ++i) {
    spin_for(10 * std::pow(10, decades(random)));
    WEFT_SCOPE_DYNAMIC("bench", kNames[random() % kNames.size()].c_str());
    spin_for(100 * std::pow(10, decades(random)));
  }
}

void nested(long scopes, unsigned seed) {
  std::mt19937 random(seed);
  for (long i = 0; i < scopes; i += 10) {
    WEFT_SCOPE("bench", "frame");
    for (int layer = 0; layer < 3; ++layer) {
      WEFT_SCOPE("bench", "layer");
      for (int step = 0; step < 2; ++step) {
        WEFT_SCOPE_DYNAMIC("bench", kNames[random() % kNames.size()].c_str());
        spin_for(static_cast<double>(random() % 2000));
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string kind = argc > 2 ? argv[1] : "";
  const long scopes = argc > 2 ? std::atol(argv[2]) : 0;
  if (kind == "steady" && argc > 3) {
    steady(scopes, std::atol(argv[3]));
  } else if (kind == "irregular") {
    irregular(scopes);
  } else if (kind == "nested") {
    const std::jthread other(nested, scopes / 2, 1);
    nested(scopes / 2, 2);
  } else {
    return 2;
  }
}
