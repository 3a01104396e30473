#include <fcntl.h>

#include "base/error.h"
#include "base/output_file.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "base/units.h"
#include "support/shell.h"

namespace weft::test {
namespace {

TEST(Units, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration("33ms"), 33'000'000);
  EXPECT_EQ(parse_duration(" 1.5 S\r"), 1'500'000'000);
  EXPECT_EQ(parse_duration("2min"), 120 * kSecond);
  EXPECT_EQ(parse_duration("7µs"), 7000);
  EXPECT_EQ(parse_duration("0"), 0);
  EXPECT_EQ(parse_size("32M"), 32 << 20);
  EXPECT_EQ(parse_size("1.5 KiB"), 1536);
  EXPECT_EQ(parse_size("65536"), 65536);
  for (const char* text : {"", "10", "-1s", "1,5s", "nans", "infs", "1e30s", "s", "1 day"}) {
    EXPECT_THROW(parse_duration(text), UsageError) << text;
  }
  for (const char* text : {"", "M", "-1", "1X", "1e30"}) {
    EXPECT_THROW(parse_size(text), UsageError) << text;
  }
}

TEST(Units, AreShownWithThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(8'100'000), "8.10 ms");
  EXPECT_EQ(format_duration(-21'400'000), "-21.4 ms");
  EXPECT_EQ(format_duration(999'600), "1.00 ms");
  EXPECT_EQ(format_duration(4000 * kSecond), "4000 s");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_count(1'002'003, "process"), "1,002,003 processes");
  EXPECT_EQ(format_count(1, "event"), "1 event");
}

TEST(Text, CannotSteerATerminalOrShell) {
  EXPECT_EQ(printable("a\nb\x1b[2J\xc2\x9b\xff é"), "a\\nb\\x1b[2J\\x9b\uFFFD é");
  EXPECT_EQ(to_utf8("cut \xe2\x82"), "cut \uFFFD");
  EXPECT_EQ(shell_quote("run-1.weft"), "run-1.weft");
  EXPECT_EQ(shell_quote("it's $x"), "'it'\\''s $x'");
}

using Outputs = ShellTest;

TEST_F(Outputs, ReplaceAFileOnlyWhenCommitted) {
  output_of("echo -n old >real; chmod 600 real; ln -s real link");
  OutputFile(path("link")).file().write("abandoned");
  EXPECT_EQ(output_of("ls; cat link"), "link\nreal\nold");
  OutputFile output(path("link"));
  output.file().write("new");
  EXPECT_EQ(read("real"), "old");
  output.commit();
  EXPECT_EQ(output_of("ls; readlink link; stat -c %a real; cat real"),
            "link\nreal\nreal\n600\nnew");
}

}  // namespace
}  // namespace weft::test
