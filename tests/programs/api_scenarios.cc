#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <cerrno>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>

#include "scenario.h"

namespace {

/// Prints how many arguments were evaluated.
void categories(const Numbers&) {
  int evaluated = 0;
  WEFT_INSTANT("dnn", "conv1", WEFT_INT("n", ++evaluated));
  WEFT_INSTANT("dnn", "conv2", WEFT_INT("n", ++evaluated));
  WEFT_INSTANT("dnn", "ops::pool", WEFT_INT("n", ++evaluated));
  WEFT_INSTANT_DYNAMIC("io", std::string("read").c_str(), WEFT_INT("n", ++evaluated));
  WEFT_LOG("app", WEFT_DEBUG, "app debug %d", ++evaluated);
  WEFT_LOG("app", WEFT_INFO, "app info %d", ++evaluated);
  for (const weft_level level : {WEFT_DEBUG, WEFT_ERROR}) {
    WEFT_LOG("net", level, "net %d", ++evaluated);
  }
  std::printf("%d\n", evaluated);
}

void switches(const Numbers&) {
  for (int step = 0; step < 4; ++step) {
    weft_category_enable("graph1", step % 2 == 0);
    WEFT_SCOPE("graph1", "static", WEFT_INT("step", step));
    WEFT_SCOPE_DYNAMIC(std::string("graph1").c_str(), "dynamic", WEFT_INT("step", step));
    WEFT_SCOPE("graph2", "other", WEFT_INT("step", step));
    // A scope that was recorded ends, and one that was not stays out, whatever is set by then.
    weft_category_enable("graph1", step % 2 != 0);
  }
}

#define LOG_AND_PRINT(...) \
  (WEFT_LOG("test", WEFT_INFO, __VA_ARGS__), std::printf(__VA_ARGS__), std::puts(""))

void logs(const Numbers&) {
  const char unterminated[3] = {'a', 'b', 'c'};
  LOG_AND_PRINT("plain 100%%");
  LOG_AND_PRINT("%d %i %u %ld %llu %zu %jd", -1, 42, UINT_MAX, LONG_MIN, ULLONG_MAX, sizeof(int),
                INTMAX_MAX);
  LOG_AND_PRINT("%hhd %hhx %hd %hu", 200, -1, 70000, -1);
  LOG_AND_PRINT("[%5d] [%-5d] [%05d] [%+d] [%#x] [%#o] [%.3d]", 1, 2, 3, 4, 255, 8, 5);
  LOG_AND_PRINT("[%*d] [%*d] [%.*f] [%.*f]", 4, 1, -4, 2, 2, 3.14159, -1, 2.5);
  LOG_AND_PRINT("%f %e %g %a %Lf %8.2f", 1.5, 1e10, 1e-7, 0.5, 2.5L, -3.14159);
  LOG_AND_PRINT("%s|%8s|%-8s|%.2s|%.*s|%c", "text", "right", "left", "cut", 3, unterminated, 'z');
  LOG_AND_PRINT("%p", static_cast<const void*>(unterminated));
  errno = ENOENT;
  LOG_AND_PRINT("failed: %m");
}

void texts(const Numbers&) {
  std::string changing = "before";
  WEFT_INSTANT("t", "copied", WEFT_STR("s", changing.c_str()));
  changing = "after!";
  WEFT_INSTANT("t", "temporary", WEFT_STR("s", (changing + std::string(40, '!')).c_str()));
  WEFT_INSTANT("t", "null", WEFT_STR("s", nullptr));
  WEFT_INSTANT("t", "empty", WEFT_STR("s", ""));
  WEFT_INSTANT("t", "bad", WEFT_STR("s", "a\xff"));
  WEFT_INSTANT("t", "longest", WEFT_STR("s", std::string(1023, 'x').c_str()));
  std::string text;
  while (text.size() < 5000) text += "€";
  const char* s = text.c_str();
  WEFT_INSTANT("t", "long", WEFT_STR("a", s), WEFT_STR("b", s), WEFT_STR("c", s), WEFT_STR("d", s),
               WEFT_STR("e", s), WEFT_STR("f", s), WEFT_STR("g", s), WEFT_INT("last", 8));
}

void zeroed_handles(const Numbers&) {
  weft_scope_end({});
  weft_flow_step({});
  weft_flow_end({});
  weft_frame_end(weft_frame_begin({}, 1));
  weft_frame_drop(weft_frame_begin_at({}, 1, 1));
  WEFT_FRAME_SCOPE(weft_frame{});
  WEFT_TASK_SCOPE(weft_task{});
  const weft_engine engine = weft_engine_open({}, "core");
  weft_task_submit({}, weft_device_open(nullptr));
  weft_task_start({}, engine);
  weft_task_finish({}, engine);
  weft_task_wait({});
  weft_task_done({});
  weft_task_release({});
  weft_task_depend({}, {});
  weft_task_add_frame({}, {});
  WEFT_TASK_ARGS(weft_task{}, WEFT_INT("n", 1));
  weft_stall_begin({}, engine, WEFT_STALL_LOCK);
  weft_task_run_at({}, engine, {}, 1, 2);
  weft_clock_sync({}, 1, 2, 3);
  WEFT_SLICE_AT(weft_task{}, engine, weft_clock_host(), 1, 2, "a", "b");
}

void unbalanced(const Numbers&) {
  try {
    WEFT_SCOPE("t", "thrown");
    throw std::runtime_error("");
  } catch (const std::runtime_error&) {
    WEFT_INSTANT("t", "caught");
  }
  const weft_scope outer = WEFT_BEGIN("t", "outer");
  const weft_scope inner = WEFT_BEGIN("t", "inner");
  weft_scope_end(outer);
  // Handles that are stale, or from another thread, meet open scopes at their own depth.
  const auto end_wrongly = [&] {
    WEFT_SCOPE("t", "first");
    WEFT_SCOPE("t", "second");
    weft_scope_end(inner);
    weft_scope_end(outer);
    WEFT_SCOPE("t", "third");
  };
  usleep(1000);
  end_wrongly();
  std::thread(end_wrongly).join();
  static_cast<void>(WEFT_BEGIN("t", "never ended"));
}

void recurse(long levels) {
  WEFT_SCOPE("t", "level");
  // Enough to fill a chunk, so that each depth moves to a new one.
  for (int i = 0; i < 20; ++i) WEFT_COUNTER("t", "filler", i);
  if (levels > 1) recurse(levels - 1);
}

void many_names(const Numbers& numbers) {
  for (long i = 0; i < numbers[0]; ++i) {
    WEFT_SCOPE_DYNAMIC("t", ("name " + std::to_string(i)).c_str(), WEFT_INT("i", i));
    weft_device_open(("device " + std::to_string(i)).c_str());
  }
  WEFT_SCOPE("late", "site", WEFT_STR("s", "text"));
  WEFT_LOG("late", WEFT_INFO, "log %d", 1);
  WEFT_COUNTER("late", "one", 1);
  WEFT_COUNTER("late", "two", 2);
  weft_frame_end(weft_frame_begin(weft_stream_open("late stream", 0), 1));
}

/// A frame and a batch task that begin here, and go on in another process.
void handover(const Numbers&) {
  const weft_stream stream = weft_stream_open("camera", 0);
  const weft_frame frames[2] = {weft_frame_begin(stream, 10), weft_frame_begin(stream, 11)};
  const weft_task task = weft_task_create("batch");
  for (const weft_frame frame : frames) weft_task_add_frame(task, frame);
  weft_task_submit(task, weft_device_open("npu"));
  if (fork() == 0) {
    for (const char* core : {"core0", "core1"}) {
      const weft_engine engine = weft_engine_open(weft_device_open("npu"), core);
      weft_task_start(task, engine);
      weft_task_finish(task, engine);
    }
    for (const weft_frame frame : frames) weft_frame_end(frame);
    _exit(0);
  }
  wait(nullptr);
  weft_task_done(task);
}

void renamed(const Numbers&) {
  std::thread([] {
    WEFT_INSTANT("t", "early");
    pthread_setname_np(pthread_self(), "named late");
  }).join();
}

/// A device that claims to have run 40 ms before it was asked to, and one that never syncs.
void wrong_clocks(const Numbers&) {
  const weft_device device = weft_device_open("npu");
  const weft_engine engine = weft_engine_open(device, "core");
  for (const bool synced : {true, false}) {
    const weft_clock clock = weft_clock_open(synced ? "early" : "unsynced", 1'000'000, 64);
    const weft_task task = weft_task_create(synced ? "early" : "unsynced");
    weft_task_submit(task, device);
    const uint64_t now = weft_now_ns();
    if (synced) weft_clock_sync(clock, now, 50'000, now);
    for (int i = 0; i < 1000; ++i) weft_clock_sync(weft_clock_open("busy", 1, 64), now, 1, now);
    usleep(1000);
    weft_task_run_at(task, engine, clock, synced ? 10'000 : 7, synced ? 10'100 : 107);
  }
}

/// The host says "done" after each of two runs, and of another task before its run has ended.
void early_done(const Numbers&) {
  const weft_engine engine = weft_engine_open(weft_device_open("npu"), "core");
  const auto run = [&](weft_task task, uint64_t length) {
    const uint64_t now = weft_now_ns();
    usleep(1000);
    weft_task_run_at(task, engine, weft_clock_host(), now, now + length);
    weft_task_done(task);
  };
  const weft_task twice = weft_task_create("twice");
  run(twice, 1000);
  run(twice, 1000);
  run(weft_task_create("early"), 60'000'000'000);
}

/// Tells, well over a second later, what this thread and one that records nothing have done.
void thread_slices(const Numbers&) {
  const weft_stream stream = weft_stream_open("camera", 0);
  const weft_frame frame = weft_frame_begin(stream, 7);
  pid_t silent = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  check(weft_frame_current().id == 0, "no frame outside a scope");
  {
    WEFT_FRAME_SCOPE(weft_frame_begin(stream, 6));
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("dnn", "outer");
    check(weft_frame_current().id == frame.id, "the innermost frame");
    usleep(1000);
    begin = weft_now_ns();
    std::thread([&] { silent = gettid(); }).join();
    end = weft_now_ns();
    usleep(1000);
  }
  weft_frame_end(frame);
  usleep(2'500'000);
  std::thread([&, tid = gettid()] {
    const weft_clock clock = weft_clock_host();
    WEFT_THREAD_SLICE_AT(tid, weft_frame{}, clock, begin, end, "dnn", "nested", WEFT_STR("a", "b"));
    WEFT_THREAD_SLICE_AT(silent, frame, clock, begin, end, "dnn", "helped");
    WEFT_THREAD_SLICE_AT(silent, weft_frame{}, clock, end + 9, end + 8, "dnn", "backward");
    WEFT_THREAD_SLICE_AT(0, frame, clock, begin, end, "dnn", "no thread");
    WEFT_THREAD_SLICE_AT(tid, frame, weft_clock{}, begin, end, "dnn", "no clock");
  }).join();
  std::printf("%d,%" PRIu64 ",%" PRIu64 "\n", silent, begin, end - begin);
}

}  // namespace

Scenarios api_scenarios() {
  return {{"categories", categories},
          {"switches", switches},
          {"logs", logs},
          {"texts", texts},
          {"zeroed_handles", zeroed_handles},
          {"unbalanced", unbalanced},
          {"recurse", [](const Numbers& numbers) { recurse(numbers[0]); }},
          {"many_names", many_names},
          {"handover", handover},
          {"renamed", renamed},
          {"early_done", early_done},
          {"thread_slices", thread_slices},
          {"wrong_clocks", wrong_clocks}};
}
