// workload steady SCOPES PER_SECOND    scopes at a set rate
// workload irregular SCOPES            200 names at random, lasting from 0.1 to 100 µs
// workload nested SCOPES               two threads that loop over three levels, 200 names
// workload uneven SCOPES               the shape of uneven_shape.h
// workload frames FRAMES               two stages and a task, with 100 events a frame
#include <pthread.h>
#include <unistd.h>
#include <weft/weft.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "uneven_shape.h"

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

weft_scope begin_scope(const uneven::Slice& slice) {
  const uneven::Name& named = uneven::kNames[slice.name];
  const char* category = uneven::kCategories[named.category];
  const char* name = named.text.c_str();
  const char* shape = uneven::kShapes[slice.shape].c_str();
  switch (named.keys) {
    case uneven::Keys::kNone: return WEFT_BEGIN_DYNAMIC(category, name);
    case uneven::Keys::kBytes:
      return WEFT_BEGIN_DYNAMIC(category, name, WEFT_INT("bytes", slice.bytes));
    case uneven::Keys::kLoad:
      return WEFT_BEGIN_DYNAMIC(category, name, WEFT_DOUBLE("load", slice.load));
    case uneven::Keys::kBytesAndShape:
      return WEFT_BEGIN_DYNAMIC(category, name, WEFT_INT("bytes", slice.bytes),
                                WEFT_STR("shape", shape));
    case uneven::Keys::kAll: break;
  }
  return WEFT_BEGIN_DYNAMIC(category, name, WEFT_INT("bytes", slice.bytes),
                            WEFT_STR("shape", shape), WEFT_DOUBLE("load", slice.load),
                            WEFT_INT("request", slice.request));
}

/// Keeps to the shape's pace by sleeping whenever it is a millisecond ahead.
void uneven_thread(size_t thread, long scopes) {
  pthread_setname_np(pthread_self(), uneven::kThreads[thread].name);
  std::vector<weft_scope> open;
  uint64_t due = weft_now_ns();
  for (uneven::Steps steps(thread, scopes); !steps.is_done();) {
    due += steps.next_pause_ns();
    if (const uint64_t now = weft_now_ns(); due > now + 1'000'000) {
      usleep(static_cast<useconds_t>((due - now) / 1000));
    }
    steps.take([&](const uneven::Slice& slice) { open.push_back(begin_scope(slice)); },
               [&](const uneven::Slice&) {
                 weft_scope_end(open.back());
                 open.pop_back();
               });
  }
}

void run_operators(size_t first, size_t count, bool is_slow) {
  for (size_t i = first; i < first + count; ++i) {
    WEFT_SCOPE_DYNAMIC("bench", kNames[i].c_str());
    spin_for(is_slow && i == first ? 200'000 : 200);
  }
}

/// Every hundredth frame is slow.
void frames(long count) {
  const weft_stream stream = weft_stream_open("camera", 0);
  const weft_device device = weft_device_open("npu");
  const weft_engine engine = weft_engine_open(device, "core0");
  weft_frame handed{};
  std::atomic<long> turn = 0;
  const auto await_turn = [&](long wanted) {
    while (turn != wanted) std::this_thread::yield();
  };
  const std::jthread second([&] {
    for (long number = 0; number < count; ++number, ++turn) {
      await_turn(2 * number + 1);
      WEFT_FRAME_SCOPE(handed);
      const weft_task task = weft_task_create("network");
      weft_task_submit(task, device);
      weft_task_wait(task);
      weft_task_start(task, engine);
      spin_for(2000);
      weft_task_finish(task, engine);
      weft_task_done(task);
      run_operators(50, 45, number % 100 == 99);
      weft_frame_end(handed);
    }
  });
  for (long number = 0; number < count; ++number, ++turn) {
    await_turn(2 * number);
    handed = weft_frame_begin(stream, number);
    WEFT_FRAME_SCOPE(handed);
    run_operators(0, 45, false);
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
  } else if (kind == "uneven") {
    std::array<std::jthread, uneven::kThreads.size()> threads;
    for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::jthread(uneven_thread, i, scopes);
  } else if (kind == "frames") {
    frames(scopes);
  } else {
    return 2;
  }
}
