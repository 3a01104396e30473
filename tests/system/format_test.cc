// The layouts of other kernels than the one that the tests run on.
#include <gtest/gtest.h>

#include <string>

#include "capture/system/event_format.h"

namespace weft::test {
namespace {

std::string states_of(const std::string& print_format, std::initializer_list<int64_t> values) {
  const StateBits bits(print_format);
  std::string states;
  for (const int64_t value : values) states += bits.state_of(value);
  return states;
}

TEST(EventFormat, StatesMeanTheSameOnOldAndNewKernels) {
  EXPECT_EQ(states_of(R"("|", { 0x0001, "S" }, { 0x0002, "D" }, { 0x0004, "T" }, { 0x0008, "t" },
                         { 0x0010, "X" }, { 0x0020, "Z" }, { 0x0040, "P" }, { 0x0080, "I" }))",
                      {0, 0x100, 1, 2, 0x80, 4, 0x10, 0x20, 0x40}),
            "R+SDITXZP");
  EXPECT_EQ(states_of(R"("|", { 1, "S"} , { 2, "D" }, { 4, "T" }, { 8, "t" }, { 16, "Z" },
                         { 32, "X" }, { 64, "x" }, { 128, "K" }, { 256, "W" }, { 512, "P" },
                         { 1024, "N" }))",
                      {0, 4096, 1, 2 | 128, 2 | 1024, 4 | 128, 64, 16, 512}),
            "R+SDITXZP");
}

TEST(EventFormat, FieldsAreReadWithinTheEvent) {
  const auto format = EventFormat::parse(
      "name: sample\nID: 7\nformat:\n"
      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
      "\tfield:short level;\toffset:2;\tsize:2;\tsigned:1;\n"
      "\tfield:__data_loc char[] far;\toffset:4;\tsize:4;\tsigned:0;\n"
      "\tfield:__rel_loc char[] near;\toffset:8;\tsize:4;\tsigned:0;\n"
      "\tfield:__u8 address[4];\toffset:12;\tsize:4;\tsigned:0;\n\n"
      "print fmt: \"%s\", __something_new(REC->level)\n");
  const EventFormat layout = format.value_or(EventFormat());
  const std::string bytes(
      "\7\0\xfe\xff\x10\0\3\0\7\0\3\0\x7f\0\0\001"
      "ab\0cd\0",
      22);
  const RawEvent event = std::as_bytes(std::span(bytes));
  EXPECT_EQ(layout.id, 7);
  EXPECT_EQ(layout.field("level").number(event), -2);
  EXPECT_EQ(layout.field("far").text(event), "ab");
  EXPECT_EQ(layout.field("near").text(event), "cd");
  EXPECT_EQ(layout.field("address").kind, EventField::Kind::kBytes);
  EXPECT_EQ(layout.field("absent").number(event), 0);
  EXPECT_EQ(layout.field("near").text(event.first(20)), "");
  EXPECT_FALSE(EventFormat::parse("nonsense"));
}

}  // namespace
}  // namespace weft::test
