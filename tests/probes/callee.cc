// callee SCENE [COUNT]: functions that are left in every way, in a program that knows nothing of
// Weft.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static volatile int sink;

namespace nav {
struct Planner {
  KEPT void plan(int value) { sink = value; }
  KEPT void plan(const std::string& text) { sink = static_cast<int>(text.size()); }
  KEPT void draw() { sink = 1; }
};
}  // namespace nav

namespace ui {
KEPT void draw() { sink = 2; }
}  // namespace ui

KEPT void leaf() { sink = 3; }

/// The C library has a function of this name too.
KEPT void step() {
  leaf();
  leaf();
  sink = 4;
}

KEPT void nap() { usleep(2000); }

KEPT void relay() { nap(); }

KEPT void descend(int depth) {
  if (depth > 1) descend(depth - 1);
  sink = depth;
}

KEPT void fail(int round) {
  if (round % 2 == 1) throw std::runtime_error("odd");
  sink = 5;
}

KEPT void pass_through(int round) {
  fail(round);
  sink = 6;
}

__attribute__((cold, noinline)) static void complain() { sink = 7; }

KEPT int has_cold_part(int round) {
  if (round % 2 == 1) {
    complain();
    complain();
    return sink + 1;
  }
  return 0;
}

static std::jmp_buf escape;

KEPT void jump_out(int round) {
  if (round % 2 == 0) std::longjmp(escape, 1);
  sink = 8;
}

KEPT int count_callers() {
  void* callers[32];
  const int count = backtrace(callers, 32);
  sink = 9;
  return count;
}

KEPT void hang() {
  while (access("go", F_OK) != 0) usleep(10000);
  sink = 10;
}

static void chosen() { sink = 11; }
static void spurned() { sink = 12; }
extern "C" void (*choose())() { return sink >= 0 ? chosen : spurned; }
extern "C" void indirect() __attribute__((ifunc("choose")));

KEPT static void try_jump(int round) {
  if (setjmp(escape) == 0) jump_out(round);
  sink = 13;
}

static void cancel_a_thread() {
  struct Farewell {
    ~Farewell() { std::puts("unwound"); }
  };
  pthread_t thread;
  const auto run = [](void*) -> void* {
    const Farewell farewell;
    hang();
    return nullptr;
  };
  pthread_create(&thread, nullptr, run, nullptr);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
}

/// Whether there is a breakpoint in the function's first instructions.
static bool is_probed(void (*function)()) {
  const auto* code = reinterpret_cast<const volatile unsigned char*>(function);
#ifdef __x86_64__
  return code[0] == 0xcc || (code[0] == 0xf3 && code[4] == 0xcc);
#else
  return code[3] == 0xd4;
#endif
}

int main(int count, char** words) {
  using Scene = void (*)(int);
  const std::map<std::string, Scene> scenes{
      {"step", [](int) { step(); }},
      {"tail",
       [](int) {
         relay();
         sink = 0;
       }},
      {"descend", [](int) { descend(4); }},
      {"cold", [](int round) { sink = has_cold_part(round); }},
      {"jump", try_jump},
      {"indirect",
       [](int) {
         indirect();
         sink = 0;
       }},
      {"backtrace", [](int) { std::printf("%d\n", count_callers()); }},
      {"cancel", [](int) { cancel_a_thread(); }},
      {"hang", [](int) { step(), hang(); }},
      {"names",
       [](int round) {
         nav::Planner().plan(round), nav::Planner().plan("far"), nav::Planner().draw(), ui::draw();
       }},
      {"throw",
       [](int round) {
         try {
           pass_through(round);
         } catch (const std::exception& error) {
           std::puts(error.what());
         }
       }},
      {"family",
       [](int) {
         std::thread(step).join();
         if (fork() == 0) step(), _exit(0);
         wait(nullptr);
       }},
      {"serve",
       [](int) {
         for (; access("go", F_OK) != 0; usleep(2000)) std::thread(step).join();
       }},
      {"plugin",
       [](int) {
         void* library = dlopen(std::getenv("PLUGIN"), RTLD_NOW);
         const auto function = reinterpret_cast<void (*)()>(dlsym(library, "plugin_step"));
         for (; access("go", F_OK) != 0; usleep(2000)) function();
       }},
      // It ends only once the breakpoints have gone.
      {"hot",
       [](int) {
         while (is_probed(leaf)) leaf();
       }},
  };
  const int rounds = count > 2 ? std::atoi(words[2]) : 1;
  for (int round = 0; round < rounds; ++round) scenes.at(words[1])(round);
}
