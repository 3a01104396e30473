// `steps STEP[:ARGUMENT[:ARGUMENT]]...` does one thing after another, for the tests of capture.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <thread>

namespace {

/// So long that only a frame with a supplied time misses it.
constexpr uint64_t kDeadlineNs = 20'000'000'000;

uint64_t next_number = 0;
char** next_step = nullptr;

void run_frame(bool late, useconds_t pause) {
  static const weft_stream stream = weft_stream_open("camera", kDeadlineNs);
  static const weft_device device = weft_device_open("npu");
  static const weft_engine engine = weft_engine_open(device, "core");
  const weft_frame frame = weft_frame_begin_at(
      stream, next_number, weft_now_ns() - (late ? kDeadlineNs + 1'000'000 : 0));
  {
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("dnn", "work", WEFT_INT("frame", next_number));
    const weft_task task = weft_task_create("conv");
    weft_task_start(task, engine);
    if (pause != 0) usleep(pause);
    weft_task_finish(task, engine);
  }
  weft_frame_end(frame);
  ++next_number;
}

/// A run with each kind of stall on every engine, and one event in each of XRT's categories.
void use_engines() {
  const weft_device device = weft_device_open("fpga");
  for (const char* name : {"dma", "tile(0,0)", "tile(0,1)", "tile 1, 0", "aie_2_3"}) {
    const weft_engine engine = weft_engine_open(device, name);
    const weft_task task = weft_task_create(name);
    const uint64_t time = weft_now_ns();
    weft_task_run_at(task, engine, weft_clock_host(), time - 900, time);
    for (const weft_stall_kind kind : {WEFT_STALL_MEMORY, WEFT_STALL_STREAM, WEFT_STALL_LOCK}) {
      weft_stall_at(task, engine, kind, weft_clock_host(), time - 600, time - 300);
    }
  }
  for (const char* category : {"host", "xrt", "opencl", "device", "aie", "tile", "user"}) {
    WEFT_INSTANT_DYNAMIC(category, category);
  }
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

void print(unsigned result) {
  std::printf("%u\n", result);
  std::fflush(stdout);
}

using Text = const std::string&;

std::map<std::string, std::function<void(Text, Text)>> steps() {
  return {
      {"frames",
       [](Text count, Text pause) {
         for (long left = std::stol(count); left > 0; --left)
           run_frame(false, std::atoi(pause.c_str()));
       }},
      {"miss", [](Text, Text) { run_frame(true, 0); }},
      {"until",
       [](Text path, Text) {
         WEFT_SCOPE("app", "loop");
         while (!exists(path)) run_frame(false, 1000);
       }},
      {"idle",
       [](Text path, Text) {
         while (!exists(path)) usleep(1000);
       }},
      {"sleep", [](Text milliseconds, Text) { usleep(1000 * std::stoi(milliseconds)); }},
      {"touch", [](Text path, Text) { std::ofstream(path).flush(); }},
      {"mark", [](Text name, Text) { WEFT_INSTANT_DYNAMIC("app", name.c_str()); }},
      {"log", [](Text text, Text) { WEFT_LOG("app", WEFT_INFO, "%s", text.c_str()); }},
      {"engines", [](Text, Text) { use_engines(); }},
      {"thread",
       [](Text count, Text) {
         std::jthread([&] {
           for (long left = std::stol(count); left > 0; --left) run_frame(false, 0);
         });
       }},
      {"trigger", [](Text reason, Text) { weft_trigger(reason.c_str()); }},
      {"start",
       [](Text path, Text) { print(weft_start(path.empty() ? nullptr : path.c_str()) ? 1 : 0); }},
      {"stop", [](Text, Text) { print(weft_stop() ? 1 : 0); }},
      {"snapshot", [](Text, Text) { print(weft_snapshot()); }},
      {"rotate", [](Text, Text) { print(weft_rotate()); }},
      {"recording", [](Text, Text) { print(weft_recording() ? 1 : 0); }},
      {"shell",
       [](Text command, Text) {
         if (std::system(command.c_str()) != 0) std::exit(1);
       }},
      {"signal", [](Text number, Text) { std::raise(std::stoi(number)); }},
      {"daemon",
       [](Text, Text) {
         if (fork() != 0) std::exit(0);
       }},
      {"workers",
       [](Text count, Text) {
         for (int left = std::stoi(count); left > 0; --left) {
           if (fork() == 0) {
             run_frame(false, 0);
             _exit(0);
           }
           wait(nullptr);
         }
       }},
      {"adopt", [](Text, Text) { prctl(PR_SET_CHILD_SUBREAPER, 1); }},
      {"reap",
       [](Text, Text) {
         while (wait(nullptr) > 0) {
         }
       }},
      {"exec", [](Text, Text) { execv("/proc/self/exe", next_step - 1); }},
  };
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const auto known = steps();
  for (next_step = argv + 1; *next_step != nullptr;) {
    std::istringstream step(*next_step++);
    std::string name;
    std::string first;
    std::string second;
    std::getline(std::getline(std::getline(step, name, ':'), first, ':'), second);
    known.at(name)(first, second);
  }
}
