// The SDK as other people's builds meet it.
#include <fmt/core.h>

#include "support/tour.h"

namespace weft::test {
namespace {

#define TOUR WEFT_SOURCE_DIR "/tests/programs/tour.c"
#define STRICT \
  " -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Werror -I " WEFT_SOURCE_DIR "/include "

using Package = TourTest;

TEST_F(Package, TheHeaderIsCleanC99AndCxx17) {
  for (const char* compiler : {"cc -std=c99", "c++ -x c++ -std=c++17"}) {
    output_of(fmt::format("{}" STRICT "-c " TOUR, compiler));
    EXPECT_EQ(output_of(fmt::format("{} -O1" STRICT "-DWEFT_DISABLE " TOUR
                                    " -o plain; ./plain; {{ strings -n 3 plain; nm plain; }} | "
                                    "sed -En '/im2col|vsync|layers| weft_/p'",
                                    compiler)),
              "");
    output_of(fmt::format("{} -O0" STRICT "-DWEFT_DISABLE " TOUR " -o plain && ./plain", compiler));
  }
}

TEST_F(Package, MistakesDoNotCompile) {
  const auto errors = [&](const char* compiler, const char* body) {
    write("wrong.c", fmt::format("#include <weft/weft.h>\nvoid f(const char* s) {{ {} }}\n", body));
    return run(fmt::format("{}" STRICT "-c wrong.c", compiler)).err;
  };
  EXPECT_TRUE(contains(errors("cc", R"(if (!s) goto out; WEFT_SCOPE("a", "b"); out:;)"),
                       "weft_put_this_scope_in_braces"));
  EXPECT_TRUE(contains(errors("cc", R"(WEFT_SCOPE("a", s);)"), "not constant"));
  EXPECT_TRUE(
      contains(errors("c++ -x c++", R"(WEFT_SCOPE("a", s);)"), "not a constant expression"));
  EXPECT_TRUE(contains(errors("cc", R"(WEFT_LOG("a", WEFT_INFO, "%d", s);)"), "format"));
  EXPECT_TRUE(
      contains(errors("cc", R"(weft_task_done(weft_device_open(s));)"), "incompatible type"));
}

// A sanitized library needs its runtime.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Package, NeedsLibcAloneAndExportsOnlyItsApi) {
  EXPECT_EQ(output_of("readelf -d " WEFT_LIBRARY_DIR
                      "/libweft.so | grep NEEDED | grep -vE 'ld-linux|lib(pthread|dl|rt)' | grep "
                      "-o 'lib[^ ]*so'"),
            "libc.so");
  EXPECT_EQ(output_of("nm -DP --defined-only " WEFT_LIBRARY_DIR
                      "/libweft.so | cut -d ' ' -f 1 | grep -v ^weft_"),
            "prctl\npthread_setname_np");
}

TEST_F(Package, TheStaticLibraryDisplacesNothingOfTheSharedOne) {
  EXPECT_EQ(output_of("cc -rdynamic" STRICT TOUR " " WEFT_LIBRARY_DIR
                      "/libweft.a -o tour; nm -D tour | sed -n '/ weft_/p'"),
            "");
}
#endif

}  // namespace
}  // namespace weft::test
