// crowds SHAPE N: programs in which N of something meet, so that a careless analysis takes N * N.
#include <unistd.h>
#include <weft/weft.h>

#include <cstdlib>
#include <map>
#include <ranges>
#include <string>
#include <thread>
#include <vector>

namespace {

/// Every frame misses it, and so gets a path.
constexpr uint64_t kDeadlineNs = 1;

weft_stream camera() { return weft_stream_open("camera", kDeadlineNs); }

std::vector<weft_frame> begin_frames(long count) {
  const weft_stream stream = camera();
  std::vector<weft_frame> frames;
  frames.reserve(count);
  for (long number = 0; number < count; ++number)
    frames.push_back(weft_frame_begin(stream, number));
  return frames;
}

void work(long steps) {
  for (long step = 0; step < steps; ++step) {
    WEFT_SCOPE_DYNAMIC("bench", step % 2 == 0 ? "even" : "odd");
  }
}

void finish(weft_frame frame) {
  WEFT_FRAME_SCOPE(frame);
  work(2);
  weft_frame_end(frame);
}

void run(weft_task task, long operators) {
  static const weft_device device = weft_device_open("npu");
  static const weft_engine engine = weft_engine_open(device, "core0");
  weft_task_submit(task, device);
  weft_task_wait(task);
  weft_task_start(task, engine);
  {
    WEFT_TASK_SCOPE(task);
    work(operators);
  }
  weft_task_finish(task, engine);
  weft_task_done(task);
}

/// The frames all wait while their thread does something else. Then it takes the newest first.
void waiting(long count) {
  const std::vector<weft_frame> frames = begin_frames(count);
  work(count);
  for (const weft_frame frame : std::views::reverse(frames)) finish(frame);
}

void shared_task(long count) {
  const std::vector<weft_frame> frames = begin_frames(count);
  const weft_task task = weft_task_create("network");
  for (const weft_frame frame : frames) weft_task_add_frame(task, frame);
  run(task, count);
  for (const weft_frame frame : frames) finish(frame);
}

/// Scopes nest only 256 deep, so these slices are reported afterwards. Each ends on its own.
void deep(long depth) {
  const weft_frame frame = weft_frame_begin(camera(), 0);
  const uint64_t begin = weft_now_ns();
  usleep(static_cast<useconds_t>(depth / 10 + 1));
  for (long level = 0; level < depth; ++level) {
    weft_thread_slice_at(gettid(), frame, weft_clock_host(), begin + 50 * level,
                         begin + 100 * depth - 50 * level, "bench", "descend", nullptr, 0);
  }
  finish(frame);
}

void threads(long count) {
  for (const weft_frame frame : begin_frames(count)) std::thread(finish, frame).join();
}

void streams(long count) {
  for (long number = 0; number < count; ++number) {
    const std::string name = "camera " + std::to_string(number);
    const weft_stream stream = weft_stream_open(name.c_str(), kDeadlineNs);
    for (int frame = 0; frame < 5; ++frame) finish(weft_frame_begin(stream, frame));
  }
}

void tasks(long count) {
  const weft_frame frame = weft_frame_begin(camera(), 0);
  WEFT_FRAME_SCOPE(frame);
  for (long number = 0; number < count; ++number) run(weft_task_create("kernel"), 0);
  weft_frame_end(frame);
}

/// Two frames come for each that is done.
void queue(long count) {
  const weft_stream stream = camera();
  std::vector<weft_frame> frames;
  for (long number = 0; number < count; ++number) {
    for (int i = 0; i < 2 && std::ssize(frames) < count; ++i)
      frames.push_back(weft_frame_begin(stream, frames.size()));
    finish(frames[number]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(long)> shapes = {
      {"waiting", waiting}, {"shared_task", shared_task}, {"deep", deep},
      {"threads", threads}, {"streams", streams},         {"tasks", tasks},
      {"queue", queue}};
  if (argc != 3 || !shapes.contains(argv[1])) return 2;
  shapes.at(argv[1])(std::atol(argv[2]));
}
