#include "opencl/opencl_test.h"

#include <fmt/core.h>

#include <filesystem>
#include <sstream>

#include "base/shell_words.h"
#include "base/text.h"

namespace weft::test {

void OpenClTest::SetUp() {
  WEFT_REQUIRE(std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd"), "needs pocl-opencl-icd");
}

// The sanitizer is preloaded into programs that leak, such as the linker that PoCL runs. LLVM
// replaces the signal stack, which the sanitizer would try to free as a thread ends.
std::string OpenClTest::plain(const std::string& command, const std::string& preload) {
  return fmt::format(
      "env OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR={} "
      "ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0 "
      "LD_PRELOAD={} {}",
      shell_quote(WEFT_BINARY_DIR "/tests/pocl-cache"),
      shell_quote(SANITIZER_RUNTIME ":" + preload), command);
}

std::string OpenClTest::recorded(const std::string& command) {
  return "weft record -o trace.weft -- " + plain(command);
}

std::string OpenClTest::counted(const std::string& command) {
  return "weft record -o trace.weft -- " +
         plain(command, WEFT_BINARY_DIR "/tests/libcount_enqueues.so");
}

// The loader puts the first of the list next to the driver.
std::string OpenClTest::over(const std::string& layer, const std::string& command) {
  return fmt::format("OPENCL_LAYERS={}/tests/lib{}.so:{} {}", WEFT_BINARY_DIR, layer, kLayer,
                     command);
}

void OpenClTest::expect_a_task_for_each_enqueue() const {
  const std::string count = output_of("wc -l <enqueues.txt");
  ASSERT_NE(count, "0");
  ASSERT_EQ(query("select count(*) from task"), count);

  std::istringstream enqueues(output_of("cut -d ' ' -f 1 enqueues.txt"));
  std::istringstream starts(query("select start_ts from task order by submit_ts"));
  int in_order = 0;
  for (int64_t enqueued = 0, started = 0; enqueues >> enqueued && starts >> started;) {
    if (started > enqueued) ++in_order;
  }
  EXPECT_EQ(std::to_string(in_order), count);
}

void OpenClTest::expect_runs_in_place() const {
  EXPECT_EQ(query("select count(*) from task_run"), query("select count(*) from task"));
  EXPECT_EQ(query(R"(
      select count(*) from task where not coalesce(
        submit_ts < start_ts and finish_ts <= done_ts + (select max(error_ns) from clock), 0))"),
            "0");
  EXPECT_EQ(query("select value from stats where name = 'task_run_moved_after_submit'"), "");
  EXPECT_EQ(query("select count(*) from loss"), "0");
}

}  // namespace weft::test
