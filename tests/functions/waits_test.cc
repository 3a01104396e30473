// The function behind a wait.
#include "functions/sampled_sketch.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr const char* kInWrite =
    "main step log_frame libc:write kernel:ksys_write kernel:pipe_write";
constexpr const char* kInLock =
    "main step update std::mutex::lock libc:pthread_mutex_lock libc:__lll_lock_wait "
    "kernel:__x64_sys_futex";

Actor& unmodified(Sketch& sketch, std::string_view name, std::string_view process = "app") {
  Actor& actor = sketch.actor(name, 1, process);
  sketch.builder.at<&Thread::kernel_only>(actor.thread) = true;
  return actor;
}

TEST_F(Functions, ABlockingWriteIsNamed) {
  plant([&] { blocked(loop, kInWrite, loop.now + 25'000).sleep(25'000); });
  EXPECT_EQ(verdict(), "sleep loop write");
  EXPECT_THAT(text(), HasSubstr("loop was blocked in write."));
  EXPECT_THAT(text(), HasSubstr("+25.0 ms in write ← log_frame (app.cc:88) ← step"));
}

TEST_F(Functions, TheUsualWaitIsNotBlamedForAnother) {
  make_frames([&](int number) {
    blocked(loop, "main grab libc:ioctl", loop.now + 30'000).sleep(30'000).run(2000);
    if (number == kPlanted) blocked(loop, kInWrite, loop.now + 20'000).sleep(20'000);
    loop.run(2000);
  });
  EXPECT_EQ(verdict(), "sleep loop write");
}

TEST_F(Functions, AFaultThatWaitsForTheDiskIsAPageFault) {
  plant([&] {
    blocked(loop, "main load_weights kernel:handle_mm_fault kernel:io_schedule", loop.now + 25'000)
        .block_on_io(25'000);
  });
  EXPECT_EQ(verdict(), "page_fault load_weights load_weights");
}

TEST_F(Functions, BehindALockIsWhatItsHolderComputed) {
  Actor& holder = unmodified(sketch, "mapper");
  plant([&] {
    run(holder.until(loop.now - 1000), "work compact_map", 31'000);
    blocked(loop, kInLock, holder.now).until(holder.now, &holder).run(100);
  });
  EXPECT_EQ(verdict(), "compute mapper compact_map");
  EXPECT_THAT(text(),
              HasSubstr("which loop waited for in pthread_mutex_lock ← update (app.cc:88)"));
}

TEST_F(Functions, OrWhereItsHolderBlocked) {
  Actor& holder = unmodified(sketch, "mapper");
  plant([&] {
    holder.until(loop.now - 1000).run(500);
    blocked(holder, "work save_map libc:fsync", holder.now + 30'000).sleep(30'000).run(100);
    blocked(loop, kInLock, holder.now).until(holder.now, &holder).run(100);
  });
  EXPECT_EQ(verdict(), "sleep mapper fsync");
}

TEST_F(Functions, AFullPipeIsNamedByTheWriteThoughItsReaderSleeps) {
  Actor& reader = unmodified(sketch, "reader");
  plant([&] {
    reader.until(loop.now - 10, &loop).run(10);
    blocked(reader, "drain libc:usleep", reader.now + 30'000).sleep(30'000).run(100);
    blocked(loop, kInWrite, reader.now).until(reader.now, &reader).run(100);
  });
  EXPECT_EQ(verdict(), "sleep loop write");
}

TEST_F(Functions, AndWhereItsReaderHasNoStacks) {
  Actor& reader = unmodified(sketch, "gzip", "gzip");
  plant([&] {
    reader.until(loop.now - 1000).run(31'000);
    blocked(loop, kInWrite, reader.now).until(reader.now, &reader).run(100);
  });
  EXPECT_EQ(verdict(), "compute gzip write");
}

}  // namespace
}  // namespace weft::test
