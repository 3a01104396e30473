// planner PLANT [FRAMES [MS]]: a 50 Hz loop that knows nothing of Weft. Every 40th frame is delayed
// in the way that PLANT names, by about that many ms.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <mutex>
#include <random>
#include <string>
#include <thread>

namespace nav {

std::chrono::milliseconds delay{30};
volatile double sink;

std::chrono::nanoseconds cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

[[gnu::noinline]] void crunch(std::chrono::nanoseconds time) {
  for (const auto end = cpu_time() + time; cpu_time() < end;) {
    for (int i = 0; i < 5000; ++i) sink = std::sin(sink + i);
  }
}

[[gnu::noinline]] void detect(bool is_crowded) {
  crunch(std::chrono::milliseconds(2) + (is_crowded ? delay : delay.zero()));
  sink = 0;
}

[[gnu::noinline]] void track() {
  crunch(std::chrono::milliseconds(1));
  sink = 0;
}

[[gnu::noinline]] void rebuild_kd_tree() {
  std::array<uint32_t, 400> points{};
  std::minstd_rand random(std::random_device{}());
  for (const auto end = cpu_time() + delay; cpu_time() < end;) {
    for (int round = 0; round < 20; ++round) {
      std::ranges::generate(points, std::ref(random));
      std::sort(points.begin(), points.end());
      sink = points[0];
    }
  }
}

[[gnu::noinline]] void grow_map() {
  constexpr size_t kBytes = 1 << 20;
  for (const auto end = cpu_time() + delay; cpu_time() < end;) {
    auto* tile = static_cast<volatile char*>(
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (size_t at = 0; at < kBytes; at += 4096) tile[at] = 1;
  }
}

/// Another thread, which does `work` when it is asked to.
class Helper {
 public:
  Helper() {
    sem_init(&asked_, 0, 0);
    sem_init(&begun_, 0, 0);
  }
  void start(auto work) {
    std::thread([this, work] {
      pthread_setname_np(pthread_self(), "mapper");
      while (sem_wait(&asked_) == 0) work();
    }).detach();
  }
  void ask() {
    sem_post(&asked_);
    sem_wait(&begun_);
  }
  void begin() { sem_post(&begun_); }

 private:
  sem_t asked_{};
  sem_t begun_{};
};

Helper helper;
pthread_spinlock_t pose_lock;
std::mutex map_lock;
std::array<int, 2> log_pipe;
std::array<char, 4096> page;

[[gnu::noinline]] void hold_pose() {
  pthread_spin_lock(&pose_lock);
  helper.begin();
  std::this_thread::sleep_for(delay);
  pthread_spin_unlock(&pose_lock);
}

[[gnu::noinline]] void read_pose() {
  pthread_spin_lock(&pose_lock);
  pthread_spin_unlock(&pose_lock);
  sink = 0;
}

[[gnu::noinline]] void compact_map() {
  const std::scoped_lock lock(map_lock);
  helper.begin();
  crunch(delay);
}

[[gnu::noinline]] void read_map() {
  const std::scoped_lock lock(map_lock);
  sink = 0;
}

[[gnu::noinline]] void drain_log() {
  helper.begin();
  std::this_thread::sleep_for(delay);
  for (int i = 0; i < 2; ++i)
    sink = static_cast<double>(read(log_pipe[0], page.data(), page.size()));
}

[[gnu::noinline]] void log_frame() {
  for (int i = 0; i < 2; ++i)
    sink = static_cast<double>(write(log_pipe[1], page.data(), page.size()));
}

[[gnu::noinline]] void plan(const std::string& plant) {
  detect(plant == "longer");
  if (plant == "function") rebuild_kd_tree();
  if (plant == "faults") grow_map();
  if (plant == "spin" || plant == "mutex" || plant == "write") helper.ask();
  if (plant == "write") log_frame();
  read_pose();
  read_map();
  track();
  sink = 0;
}

}  // namespace nav

int main(int argc, char** argv) {
  const std::string plant = argc > 1 ? argv[1] : "";
  const int frames = argc > 2 ? std::stoi(argv[2]) : 150;
  if (argc > 3) nav::delay = std::chrono::milliseconds(std::stoi(argv[3]));
  pthread_spin_init(&nav::pose_lock, PTHREAD_PROCESS_PRIVATE);
  if (pipe(nav::log_pipe.data()) != 0 || fcntl(nav::log_pipe[1], F_SETPIPE_SZ, 4096) < 0) return 1;
  nav::helper.start(plant == "spin"    ? nav::hold_pose
                    : plant == "mutex" ? nav::compact_map
                                       : nav::drain_log);

  auto due = std::chrono::steady_clock::now();
  for (int frame = 1; frame <= frames; ++frame) {
    std::this_thread::sleep_until(due += std::chrono::milliseconds(20));
    nav::plan(frame % 40 == 0 ? plant : "");
  }
}
