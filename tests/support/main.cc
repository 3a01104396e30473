#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // Property tests repeat exactly, unless RC_PARAMS asks for another seed.
  setenv("RC_PARAMS", "seed=1", 0);
  setenv("LSAN_OPTIONS",
         "print_suppressions=0:suppressions='" WEFT_SOURCE_DIR "/tests/support/foreign_leaks.txt'",
         1);
  return RUN_ALL_TESTS();
}
