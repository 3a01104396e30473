// Real recordings of a program that was built with -O2, and with no frame pointers.
#include <fmt/core.h>
#include <unistd.h>

#include "support/shell.h"

namespace weft::test {
namespace {

struct Plant {
  const char* name;
  const char* cause;
};

void PrintTo(const Plant& plant, std::ostream* out) { *out << plant.name; }

class PlantedFunction : public ShellTest, public testing::WithParamInterface<Plant> {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(geteuid() == 0, "probes and the kernel's frames need root");
  }

  /// A busy machine adds waits for a CPU, and may make any frame late. So this is the greatest of
  /// the causes that the program has itself.
  std::string greatest_cause() {
    return query(
        "select kind || ' ' || function from cause where kind in ('compute', 'sleep', "
        "'page_fault') order by excess_ns desc limit 1");
  }
};

INSTANTIATE_TEST_SUITE_P(, PlantedFunction,
                         testing::Values(Plant{"function", "compute nav::rebuild_kd_tree"},
                                         Plant{"longer", "compute nav::detect"},
                                         Plant{"faults", "page_fault nav::grow_map"},
                                         Plant{"spin", "compute pthread_spin_lock"},
                                         Plant{"mutex", "compute nav::compact_map"},
                                         Plant{"write", "sleep write"}),
                         [](const auto& plant) { return plant.param.name; });

TEST_P(PlantedFunction, IsNamedWhenLaunched) {
  output_of(fmt::format("weft record --sources default --per nav::plan -- planner {} 45 300",
                        GetParam().name));
  EXPECT_EQ(greatest_cause(), GetParam().cause);
}

TEST_P(PlantedFunction, IsNamedWhenAttached) {
  output_of(fmt::format(R"(planner {} 125 300 &
    await "grep -qs mapper /proc/$!/task/*/comm"
    weft record --sources default --per nav::plan -p $!)",
                        GetParam().name));
  EXPECT_EQ(greatest_cause(), GetParam().cause);
}

}  // namespace
}  // namespace weft::test
