#include <unistd.h>
#include <weft/weft.h>

#include <barrier>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

#include "scenario.h"

namespace {

/// THREADS each write COUNT steps as fast as they can, while recorded. A step is three events.
void flood(const Numbers& numbers) {
  const auto write = [count = numbers[1]] {
    for (long i = 0; i < count && weft_recording(); ++i) {
      WEFT_SCOPE("t", "outer", WEFT_INT("i", i));
      WEFT_SCOPE("t", "inner");
      WEFT_INSTANT("t", "tick");
    }
  };
  std::vector<std::jthread> threads(static_cast<size_t>(numbers[0]));
  for (std::jthread& thread : threads) thread = std::jthread(write);
}

/// COUNT numbered scopes inside one scope and frame, with a pause of MICROSECONDS after each EVERY.
void paced(const Numbers& numbers) {
  const weft_frame frame = weft_frame_begin(weft_stream_open("whole", 0), 0);
  {
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("t", "main");
    for (long i = 0; i < numbers[0]; ++i) {
      WEFT_SCOPE("t", "step", WEFT_INT("i", i));
      if (numbers.size() > 2 && i % numbers[2] == 0) usleep(static_cast<useconds_t>(numbers[1]));
    }
  }
  weft_frame_end(frame);
}

/// A quiet thread begins 100 frames and runs, and a busy one ends each soon after.
void relay(const Numbers&) {
  const weft_stream stream = weft_stream_open("camera", 0);
  const weft_engine engine = weft_engine_open(weft_device_open("npu"), "core");
  std::barrier turn(2);
  weft_frame frame{};
  weft_task task{};
  const std::jthread busy([&] {
    for (int number = 0; number < 100; ++number) {
      turn.arrive_and_wait();
      weft_task_finish(task, engine);
      weft_frame_end(frame);
      for (int i = 0; i < 5000; ++i) WEFT_SCOPE("t", "work");
      turn.arrive_and_wait();
    }
  });
  for (int number = 0; number < 100; ++number) {
    frame = weft_frame_begin(stream, static_cast<uint64_t>(number));
    task = weft_task_create("task");
    weft_task_start(task, engine);
    turn.arrive_and_wait();
    turn.arrive_and_wait();
  }
}

/// Creates the file "started", and runs until "stop" appears. Prints whether it is still recorded.
void until_stopped(const Numbers&) {
  WEFT_SCOPE("t", "main");
  WEFT_INSTANT("t", "start");
  std::ofstream("started").flush();
  while (!std::filesystem::exists("stop")) {
    WEFT_SCOPE("t", "step");
    usleep(1000);
  }
  std::puts(weft_recording() ? "recorded" : "not recorded");
}

}  // namespace

Scenarios load_scenarios() {
  return {{"flood", flood}, {"paced", paced}, {"relay", relay}, {"until_stopped", until_stopped}};
}
