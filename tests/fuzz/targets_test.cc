#include "fuzz/targets.h"
#include "support/shell.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

using Fuzzed = ShellTest;

// A target whose seeds were all refused would test nothing but the refusal.
TEST_F(Fuzzed, SeedsOfOurOwnFormatsReachTheirReaders) {
  output_of("mkdir made; for to in txt json pftrace; do weft convert " WEFT_SOURCE_DIR
            "/tests/data/v1.weft -o made/tour.$to; done\n"
            "fuzz-seeds seeds made " WEFT_SOURCE_DIR "/tests/data");
  for (const char* name :
       {"weft", "buffer", "region", "text", "json", "perfetto", "messages", "binary"}) {
    EXPECT_FALSE(fs::is_empty(path("seeds/") + name)) << name;
    for (const auto& seed : fs::directory_iterator(path("seeds/") + name))
      EXPECT_TRUE(fuzz::try_input(fuzz::find_target(name), fuzz::content_of(seed))) << seed;
  }
}

}  // namespace
}  // namespace weft::test
