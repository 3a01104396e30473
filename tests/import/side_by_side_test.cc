// Two recordings of one boot: one of a program, and one of the machine.
#include <bit>

#include "format/system.h"
#include "import/made_recording.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class SideBySide : public ShellTest {
 protected:
  using enum format::RecordType;
  static constexpr uint32_t kPid = 300;

  /// The kernel has the thread running from 1 to 9 ms.
  SideBySide() {
    constexpr MadeRecording::Writer kKernel{2, 0};
    MadeRecording machine(path("machine.weft"));
    machine.note(kKernel.source, kSystem, 2, {MadeRecording::kNamespace}, {"6.1"});
    machine.add(kKernel, 1'000'000, kThreadInfo, 0,
                MadeRecording::payload({kPid, kPid, 0}, {"cam", "cam"}));
    machine.add(kKernel, 1'000'000, kRunning, 0,
                {std::bit_cast<format::Word>(format::Switch{kPid})});
    machine.add(kKernel, 9'000'000, kSwitch, 0,
                {std::bit_cast<format::Word>(format::Switch{format::kIdleThread, 120, 'S'})});
    machine.seal(kKernel, 10'000'000);
    machine.finish(10'000'000);
  }

  void record_program(format::Word pid_namespace, format::Word start_tick = 0) {
    constexpr MadeRecording::Writer kThread{3, kPid - MadeRecording::kPid};
    MadeRecording program(path("program.weft"));
    program.note(kThread.source, kProcess, 0, {kPid, pid_namespace << 32 | start_tick},
                 {"cam", "cam"});
    program.note(kThread.source, kEventName, 1, {}, {"t", "work"});
    program.add(kThread, 2'000'000, kBegin, 1);
    program.add(kThread, 3'000'000, kEnd);
    program.seal(kThread, 4'000'000);
    program.finish(4'000'000);
  }

  std::string scheduled_slices(const std::string& operands = "program.weft machine.weft") const {
    return query(
        "select count(*) from slice join track on track.id = track_id where utid in (select utid "
        "from sched)",
        operands);
  }
};

TEST_F(SideBySide, AProgramsThreadIsTheKernelsInEitherOrder) {
  record_program(MadeRecording::kNamespace);
  for (const char* operands : {"program.weft machine.weft", "machine.weft program.weft"}) {
    EXPECT_EQ(scheduled_slices(operands), "1") << operands;
    EXPECT_EQ(query("select count(*) from process where pid = 300", operands), "1") << operands;
  }
}

TEST_F(SideBySide, APidOfAnotherNamespaceIsAnotherProcess) {
  record_program(MadeRecording::kNamespace + 1);
  EXPECT_EQ(scheduled_slices(), "0");
  EXPECT_TRUE(contains(run("weft summary program.weft machine.weft").err,
                       "cam ran in another pid namespace"));
}

TEST_F(SideBySide, APidThatBeganAtAnotherTimeIsAnotherProcess) {
  record_program(MadeRecording::kNamespace, 500);
  EXPECT_EQ(scheduled_slices(), "0");
}

}  // namespace
}  // namespace weft::test
