// What processes do to a library: fork, exec, signals, threads, and dying.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>

#include "scenario.h"

namespace {

void write_scopes(long count) {
  for (long i = 0; i < count; ++i) WEFT_SCOPE("t", "work", WEFT_INT("i", i));
}

void expect_clean_exit(pid_t child) {
  int status = 0;
  check(waitpid(child, &status, 0) == child && status == 0, "the child exits cleanly");
}

/// Parent, child and grandchild each write COUNT scopes at once, inside one that they inherit.
void forks(const Numbers& numbers) {
  WEFT_SCOPE("t", "around fork");
  write_scopes(1);
  const pid_t child = fork();
  const pid_t grandchild = child == 0 ? fork() : 0;
  write_scopes(numbers[0]);
  if (child != 0 || grandchild != 0) expect_clean_exit(child != 0 ? child : grandchild);
}

/// Children are forked while another thread writes events and adds names.
void forks_while_busy(const Numbers& numbers) {
  std::atomic<bool> done = false;
  std::thread busy([&] {
    char name[32];
    for (int i = 0; !done; ++i) {
      std::snprintf(name, sizeof name, "name %d", i % 5000);
      if (i < 100'000) WEFT_INSTANT_DYNAMIC("busy", name);
    }
  });
  for (long i = 0; i < numbers[0]; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      write_scopes(10);
      _exit(0);
    }
    expect_clean_exit(child);
  }
  done = true;
  busy.join();
}

void drop_privileges(const Numbers&) {
  const pid_t child = fork();
  if (child != 0) return expect_clean_exit(child);
  check(setuid(65534) == 0, "setuid");
  write_scopes(10);
  _exit(0);
}

void execs(const Numbers&) {
  WEFT_SCOPE("t", "before exec");
  execlp("tour", "tour", nullptr);
  check(false, "exec");
}

std::atomic<long> handled = 0;

/// Writes COUNT scopes under a storm of signals whose handler writes one too. Prints the total.
void signals(const Numbers& numbers) {
  std::signal(SIGALRM, [](int) {
    WEFT_SCOPE("t", "handler");
    ++handled;
  });
  itimerval timer{{0, 50}, {0, 50}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  write_scopes(numbers[0]);
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::printf("%ld\n", numbers[0] + handled);
}

/// COUNT threads, AT_ONCE at a time. Each also traces from a destructor that runs after ours.
void short_threads(const Numbers& numbers) {
  pthread_key_t key = 0;
  pthread_key_create(&key, [](void*) { WEFT_INSTANT("t", "goodbye"); });
  for (long started = 0; started < numbers[0]; started += numbers[1]) {
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<size_t>(numbers[1]));
    for (long i = 0; i < numbers[1]; ++i) {
      threads.emplace_back([key, i] {
        WEFT_SCOPE("t", "life");
        if (i == 0) pthread_setspecific(key, &handled);
      });
    }
  }
}

/// Kills COUNT children at random moments. Prints "pid,scopes that it had ended" for each.
void kills(const Numbers& numbers) {
  auto* ended = static_cast<std::atomic<long>*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::mt19937 random(1);
  for (long round = 0; round < numbers[0]; ++round) {
    *ended = 0;
    const pid_t child = fork();
    if (child == 0) {
      for (long i = 0; i < 10'000; ++i) {
        {
          WEFT_SCOPE("t", "work", WEFT_INT("i", i));
        }
        ended->store(i + 1, std::memory_order_release);
      }
      pause();
    }
    // One in ten may die before its first event.
    const long goal = round % 10 == 0 ? 0 : static_cast<long>(random() % 3000) + 1;
    if (goal == 0) usleep(random() % 3000);
    while (*ended < goal) std::this_thread::yield();
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    std::printf("%d,%ld\n", child, ended->load());
  }
}

/// After its first event, a thread is killed by any system call but the last.
void no_system_calls(const Numbers&) {
  WEFT_INSTANT("t", "first");
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
      // Reading the time is one only on a machine whose timer the kernel keeps to itself.
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
        "seccomp");
  write_scopes(20'000);
  WEFT_LOG("t", WEFT_INFO, "%s", "log");
  weft_task_release(weft_task_create("task"));
  weft_frame_end(weft_frame_begin(weft_stream_open("stream", 1), 0));
  syscall(SYS_exit_group, 0);
}

/// Prints the number of descriptors and threads, after events in a thread's and a child's start.
void footprint(const Numbers&) {
  const auto trace = [] {
    errno = EDOM;
    write_scopes(2000);
    WEFT_LOG("t", WEFT_INFO, "%d", 1);
    weft_task_create("task");
    check(errno == EDOM, "errno is kept");
  };
  trace();
  const pid_t child = fork();
  if (child == 0) {
    trace();
    _exit(0);
  }
  expect_clean_exit(child);
  for (const char* folder : {"/proc/self/fd", "/proc/self/task"}) {
    std::printf("%td\n", std::distance(std::filesystem::directory_iterator(folder), {}));
  }
}

/// A second copy of the library works within this one's scopes.
void two_copies(const Numbers&) {
  void* plugin = dlopen(std::getenv("PLUGIN"), RTLD_NOW);
  check(plugin != nullptr, "dlopen");
  const weft_frame frame = weft_frame_begin(weft_stream_open("camera", 0), 5);
  {
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("t", "host");
    reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_work"))();
  }
  weft_frame_end(frame);
}

}  // namespace

Scenarios hazard_scenarios() {
  return {{"forks", forks},         {"forks_while_busy", forks_while_busy},
          {"execs", execs},         {"drop_privileges", drop_privileges},
          {"signals", signals},     {"short_threads", short_threads},
          {"kills", kills},         {"no_system_calls", no_system_calls},
          {"footprint", footprint}, {"two_copies", two_copies}};
}
