// The sources as a library, for what `weft record -- CMD` does not ask of them.
#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <rapidcheck.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <latch>
#include <thread>

#include "capture/files/block_writer.h"
#include "capture/ledger.h"
#include "capture/system/chunk_writer.h"
#include "capture/system/kernel_access.h"
#include "capture/system/system_source.h"
#include "export/perfetto/writer.h"
#include "import/load.h"
#include "system/system_test.h"

namespace weft::test {
namespace {

/// As much of a capture as the sources need.
struct Recorder {
  explicit Recorder(const std::string& path)
      : file(File::open(path, O_WRONLY | O_CREAT | O_TRUNC)) {
    wanted.sched = true;
  }

  File file;
  BlockWriter writer{file};
  uint32_t streams = 0;
  std::string told;
  SystemSources wanted = SystemSources::none();
  SystemContext context{
      .wanted = wanted,
      .instance = fmt::format("weft-test-{}", getpid()),
      .open_stream = [this] { return std::make_unique<SourceStream>(writer, ++streams); },
      .tell = [this](const std::string& line) { told += line + "\n"; },
      .count_overrun = [](uint32_t, uint64_t, Timestamp, Timestamp) {}};
};

/// Whether `body` returns true in a process of its own.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool become_ordinary() {
  return geteuid() != 0 || (setgroups(0, nullptr) == 0 && setgid(65534) == 0 &&
                            setuid(65534) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
}

bool forbid_perf() {
  std::array<sock_filter, 4> filter = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
                                        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES),
                                        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

void nap(const char* name, int times) {
  pthread_setname_np(pthread_self(), name);
  for (int count = 0; count < times; ++count) usleep(2000);
}

class SourceTest : public SystemTest {
 protected:
  int sleeps_of(std::string_view name) const {
    return std::stoi(
        query(fmt::format("select count(*) from sched join thread using (utid) "
                          "where name = '{}' and end_state = 'S'",
                          name)));
  }
};

TEST_F(SourceTest, TheEventsOfAKilledRecorderAreRescued) {
  WEFT_REQUIRE(has_ftrace(), "needs root and ftrace");
  Recorder recorder(path("trace.weft"));
  recorder.wanted.kernel_buffer_bytes = 32 * kMiB;
  const Ledger ledger = Ledger::create();
  ledger.note(Ledger::kInstance, recorder.context.instance);
  EXPECT_FALSE(holds_in_child([&] {
    const auto sources = start_system_sources(recorder.context);
    nap("last_words", 20);
    return raise(SIGKILL) == 0;
  }));
  const std::string instance = "tracefs/instances/" + recorder.context.instance + "@*";
  output_of(with_tracefs("test -d " + instance));
  EXPECT_TRUE(rescue_kernel_events(recorder.context));
  EXPECT_GE(sleeps_of("last_words"), 15);
  output_of(with_tracefs("test ! -e " + instance));
  EXPECT_FALSE(rescue_kernel_events(recorder.context));
}

TEST_F(SourceTest, ARescueNeverTakesTheGlobalInstance) {
  Recorder recorder(path("trace.weft"));
  for (const char* name : {"", ".", "..", "../instances"}) {
    recorder.context.instance = name;
    EXPECT_FALSE(rescue_kernel_events(recorder.context)) << name;
  }
}

TEST_F(SourceTest, AWatchedProcessIsFollowedOnceWithItsOldAndNewThreads) {
  WEFT_REQUIRE(has_perf(), "perf is forbidden to ordinary users");
  Recorder recorder(path("trace.weft"));
  EXPECT_TRUE(holds_in_child([&] {
    if (!become_ordinary()) return false;
    // It stops before each of the two times that it is watched.
    const pid_t subject = fork();
    if (subject == 0) {
      std::latch watched(1);
      std::thread old([&] {
        watched.wait();
        nap("old", 20);
      });
      raise(SIGSTOP);
      std::thread young(nap, "young", 20);
      raise(SIGSTOP);
      watched.count_down();
      old.join();
      young.join();
      _exit(0);
    }
    const auto sources = start_system_sources(recorder.context);
    int status = 0;
    while (waitpid(subject, &status, WUNTRACED) == subject && WIFSTOPPED(status)) {
      sources.at(0)->watch_process(subject);
      kill(subject, SIGCONT);
    }
    sources.at(0)->flush();
    return status == 0;
  }));
  EXPECT_NEAR(sleeps_of("old"), 20, 5);
  EXPECT_NEAR(sleeps_of("young"), 20, 5);
  EXPECT_EQ(query("select count(*) from stats where name = 'switch_missing'"), "0");
}

TEST_F(SourceTest, ACounterIsSampledAtTheStartEachPeriodAndTheEnd) {
  Recorder recorder(path("trace.weft"));
  recorder.wanted.sched = false;
  recorder.wanted.files = {path("level")};
  recorder.wanted.file_period = 3600 * kSecond;
  write("level", "1");
  const auto sources = start_system_sources(recorder.context);
  SystemSource& source = *sources.at(0);
  write("level", "2");
  const Timestamp due = source.poll(now());
  source.flush();
  write("level", "3");
  EXPECT_EQ(source.poll(due + 5), due + 3600 * kSecond);
  write("level", "4");
  source.finish();
  EXPECT_EQ(query("select value from counter"), "1\n3\n4");
}

TEST_F(SourceTest, TheLevelOfAccessIsFound) {
  WEFT_REQUIRE(has_ftrace() && has_perf(), "needs root, ftrace and perf");
  using Level = KernelAccess::Level;
  EXPECT_EQ(check_kernel_access().level, Level::kFtrace);
  output_of(with_tracefs(fmt::format("test ! -e tracefs/instances/weft-check-{}@*", getpid())));
  EXPECT_TRUE(holds_in_child([] {
    const KernelAccess access = become_ordinary() ? check_kernel_access() : KernelAccess();
    return access.level == Level::kOwnSwitches && access.fix == "run as root";
  }));
  Recorder recorder(path("trace.weft"));
  EXPECT_TRUE(holds_in_child([&] {
    return become_ordinary() && forbid_perf() && check_kernel_access().level == Level::kNone &&
           start_system_sources(recorder.context).empty() &&
           recorder.told.starts_with("recording no kernel events") &&
           recorder.told.find("perf_event_paranoid") < recorder.told.find('\n') &&
           recorder.told.find('\n') + 1 == recorder.told.size();
  }));
}

TEST_F(SourceTest, AnyRecordsAtAllCanBeReadAndExported) {
  using format::Word;
  EXPECT_TRUE(rc::check([&] {
    Recorder recorder(path("trace.weft"));
    ChunkWriter chunks(recorder.context.open_stream(), format::SystemScope::kAllThreads,
                       Timestamp(1000));
    const auto half = rc::gen::element<Word>(0, 1, 2, 3, 'S' << 16, 'X' << 16, UINT32_MAX);
    for (int count = 0; count < 200; ++count) {
      const auto type = *rc::gen::element(22, 64, 65, 65, 65, 66, 66, 67, 68, 69, 70, 71, 72, 163);
      std::vector<Word> payload(*rc::gen::element<size_t>(0, 1, 1, 2, 3, 6));
      for (Word& word : payload) word = *half << 32 | *half;
      chunks.make_room();
      chunks.advance_to(chunks.time() + *rc::gen::element(0, 1, 100));
      chunks.add(static_cast<format::RecordType>(type), *rc::gen::element<uint16_t>(0, 1, 65535),
                 payload);
    }
    chunks.flush();

    const Trace trace = load_trace(std::array{path("trace.weft")}, {});
    for (const Sched row : trace.sched.rows()) RC_ASSERT(row.dur >= 0);
    for (const ThreadState row : trace.thread_states.rows()) RC_ASSERT(row.dur >= 0 && !!row.utid);
    weft::perfetto::write_trace(trace, {}, File::open("/dev/null", O_WRONLY));
  }));
}

}  // namespace
}  // namespace weft::test
