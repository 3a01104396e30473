// The tests compile this, and look for the lines that are marked.
#include <unistd.h>

#include <cstdlib>

#define MARK(name) asm volatile(".globl " #name "\n" #name ": nop")

namespace nav {
namespace {

struct Grid {
  [[gnu::always_inline]] void clear() {
    MARK(in_clear);  // line of clear
  }
};

}  // namespace

struct Planner {
  template <typename Cost>
  [[gnu::always_inline]] Cost search(Cost cost) {
    Grid().clear();  // line of search
    return cost + 1;
  }
  [[gnu::noinline]] int plan(int goal);
};

int Planner::plan(int goal) {
  if (goal == 77) abort();
  return search(goal) + getpid();  // line of plan
}

}  // namespace nav

int main(int count, char**) { return nav::Planner().plan(count); }
