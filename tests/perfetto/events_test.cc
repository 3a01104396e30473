#include "perfetto/packets.h"

namespace weft::test::pf {
namespace {

using TrackEvents = PerfettoTest;
using Clocks = PerfettoTest;
using Damage = PerfettoTest;

constexpr const char* kSlices = "select name, ts, dur from slice";

std::string main_thread() { return process_track(1, 7, "app") + thread_track(2, 7, 8, "main"); }

std::string legacy(int64_t ts, char phase, const std::string& name, const std::string& fields = "",
                   const std::string& more = "") {
  return event(ts, sub(23, name) + sub(6, num(2, phase) + fields) + more);
}

TEST_F(TrackEvents, UseInternedTextDefaultsAndDeltasOfTheirOwnSequence) {
  const auto start = [](int sequence, int64_t ts, int uuid, const std::string& name) {
    return packet(
        cleared() + sub(59, num(58, 64) + sub(11, num(11, uuid))) +
            sub(12, sub(1, num(1, 1) + sub(2, "cat")) + sub(2, num(1, 900) + sub(2, name))) +
            sub(6, reading(6, ts * 1000) + reading(64, ts, num(3, 1) + num(4, 1000))),
        sequence);
  };
  const auto delta = [](int sequence, int ticks, const std::string& fields) {
    return packet(at(ticks) + needs_state() + sub(11, fields), sequence);
  };
  const std::string opening = num(9, 1) + num(3, 1) + num(10, 900) + sub(22, "more");
  given(start(2, 10, 2, "a") + start(3, 20, 3, "b") + main_thread() + thread_track(3, 7, 9, "io") +
        delta(2, 1, opening) + delta(3, 1, opening) + delta(2, 4, num(9, 2)) +
        delta(3, 2, num(9, 2)));
  EXPECT_EQ(rows("select s.name, s.category, ts, dur, t.name from slice s join track t on t.id = "
                 "track_id"),
            "a,\"cat,more\",11000,4000,main\nb,\"cat,more\",21000,2000,io");
  EXPECT_EQ(warnings(), "");
  expect_same(kSlices, kSlices);
}

TEST_F(TrackEvents, PairByTimeAndJoinTheirArguments) {
  given(main_thread() + end(40, 2, arg("b", num(4, 2))) + slice(20, 30, 2, "inner") +
        begin(10, 2, "outer", arg("a", num(4, 1))) + end(50, 2) + begin(60, 2, "open") +
        instant(70, 2, "last"));
  EXPECT_EQ(rows("select name, ts, dur, depth, incomplete, extract_arg(arg_set_id, 'a') + "
                 "extract_arg(arg_set_id, 'b') from slice"),
            "outer,10,30,0,0,3\ninner,20,10,1,0,\nopen,60,10,0,1,");
  EXPECT_EQ(stats(), "begin_without_end,1\nend_without_begin,1");
}

TEST_F(TrackEvents, FlattenAnnotations) {
  given(packet(cleared() +
               sub(12, sub(3, num(1, 1) + sub(2, "key")) + sub(29, num(1, 1) + sub(2, "text")))) +
        instant(1, 0, "mark",
                sub(4, num(1, 1) + num(17, 1)) + arg("a.b[0]", num(2, 1)) + arg("r", real(5, 0.5)) +
                    arg("d", sub(11, sub(10, "k") + sub(12, num(4, -1)) + sub(12, sub(6, "")))) +
                    arg("old", sub(8, sub(2, "x") + sub(3, sub(4, num(5, 4))))) +
                    arg("json", sub(9, R"({"p": [true, "q"]})")) + arg("bad", sub(9, "{x")) +
                    sub(33, sub(2, "a.cc") + num(4, 12))));
  EXPECT_EQ(rows("select key, coalesce(int_value, real_value, string_value) from args"),
            "key,text\na.b[0],1\nr,0.5\nd.k[0],-1\nd.k[1],\"\"\nold.x[0],4\njson.p[0],1\n"
            "json.p[1],q\nbad,{x\nsource.file_name,a.cc\nsource.line_number,12");
}

TEST_F(TrackEvents, GoToTracksThatAreDescribedLater) {
  given(slice(1, 2, 5, "queued") + slice(3, 4, 2, "work") + slice(5, 6, 6, "stray") +
        track(5, sub(2, "queue") + num(5, 4)) + track(4, num(5, 1)) + main_thread());
  EXPECT_EQ(rows("select s.name, t.name, kind, p.name from slice s join track t on t.id = track_id "
                 "left join process p using (upid)"),
            "queued,queue,async,app\nwork,main,thread,app\nstray,stray,async,");
  EXPECT_EQ(rows("select count(*) from track"), "3");
  EXPECT_EQ(stats(), "track_not_described,1");
}

TEST_F(TrackEvents, SumAndScaleCounters) {
  const auto sample = [](int64_t ts, int uuid, const std::string& value) {
    return event(ts, num(9, 4) + num(11, uuid) + value);
  };
  given(packet(cleared()) + main_thread() +
        track(3, sub(2, "sent") + num(5, 1) + sub(8, num(3, 3) + num(4, 10) + num(5, 1))) +
        track(4, sub(2, "volts") + sub(8, sub(6, "V"))) +
        track(5, num(5, 2) + sub(8, num(1, 1) + num(4, 1000) + num(5, 1))) +
        sample(1, 3, num(30, 2)) + sample(2, 3, num(30, 3)) + packet(cleared()) +
        sample(3, 3, num(30, 1)) + sample(4, 4, num(30, (int64_t{1} << 60) + 1)) +
        begin(5, 2, "s", num(31, 5) + num(12, 100) + num(45, 4) + real(46, 1.5)) +
        end(9000, 2, num(31, 5) + num(12, 7)));
  EXPECT_EQ(rows("select name, unit, ts, value from counter join track on id = track_id"),
            "sent,bytes,1,20\nsent,bytes,2,50\nsent,bytes,3,10\nvolts,V,4,1152921504606846977\n"
            "volts,V,5,1.5");
  EXPECT_EQ(rows("select extract_arg(arg_set_id, 'thread_dur') from slice"), "7000");
}

TEST_F(TrackEvents, ChainFlowsThroughEndsAndInstants) {
  given(main_thread() + begin(1, 2, "a") + end(2, 2, flow(5)) + instant(3, 2, "b", num(36, 5)) +
        slice(4, 5, 2, "c", flow_end(5)) + slice(6, 7, 2, "d", flow(5)) +
        slice(8, 9, 2, "e", flow(5)));
  const std::string ours =
      "select coalesce(a.name, i.name), coalesce(b.name, j.name), trace_id from flow "
      "left join slice a on a.id = slice_out left join slice b on b.id = slice_in "
      "left join instant i on i.id = instant_out left join instant j on j.id = instant_in";
  EXPECT_EQ(rows(ours), "a,b,5\nb,c,5\nd,e,5");
  expect_same(ours,
              "select a.name, b.name, trace_id from flow join slice a on a.id = slice_out "
              "join slice b on b.id = slice_in");
}

TEST_F(TrackEvents, GiveLogMessages) {
  given(main_thread() +
        packet(cleared() + sub(12, sub(20, num(1, 1) + sub(2, "low battery")) +
                                       sub(4, num(1, 1) + sub(2, "power.cc")))) +
        instant(1, 2, "Log", sub(21, num(1, 1) + num(2, 1) + num(3, 5))));
  EXPECT_EQ(rows("select ts, source, level, message from log"), "1,power.cc,warning,low battery");
}

TEST_F(TrackEvents, MayHaveTheLegacyPhases) {
  given(main_thread() + legacy(1000, 'X', "whole", num(3, 5) + num(4, 2)) +
        legacy(2000, 's', "hop", num(6, 3)) + legacy(6500, 'f', "hop", num(6, 3) + num(19, 9)) +
        legacy(7000, 'B', "other", num(19, 9)) + legacy(8000, 'E', "", num(19, 9)) +
        legacy(0, 'M', "thread_name", num(19, 9), arg("name", sub(6, "helper"))) +
        legacy(10, 'b', "load", num(6, 1)) + legacy(20, 'b', "load", num(6, 1) + sub(7, "scope")) +
        legacy(30, 'e', "", num(6, 1)) + legacy(45, 'e', "", num(6, 1) + sub(7, "scope")) +
        legacy(50, 'S', "old", num(10, 1)) +
        legacy(55, 'T', "old", num(10, 1), arg("step", sub(6, "swap"))) +
        legacy(60, 'F', "old", num(10, 1)) + legacy(70, 'i', "all", num(14, 1)) +
        legacy(80, 'C', "heap", "", arg("used", num(4, 3))) + legacy(90, 'O', "object"));
  EXPECT_EQ(rows("select s.name, ts, dur, t.name from slice s join track t on t.id = track_id"),
            "load,10,20,load\nload,20,25,load\nold,50,10,old\nwhole,1000,5000,main\n"
            "other,7000,1000,helper");
  EXPECT_EQ(rows("select slice_out, slice_in, trace_id from flow"), "3,4,3");
  EXPECT_EQ(rows("select t.name from instant join track t on t.id = track_id"), "Global");
  EXPECT_EQ(rows("select name, value from counter join track on id = track_id"), "heap used,3");
  EXPECT_EQ(rows("select source, message from log"), "old,swap");
  EXPECT_EQ(stats(), "track_event_not_read,1");
}

TEST_F(TrackEvents, MayCountFromTheirThreadsDescriptor) {
  given(packet(num(41, 1) + sub(44, num(1, 7) + num(2, 8) + sub(5, "main") + num(6, 100))) +
        packet(sub(11, num(1, 5) + num(2, 1) + num(9, 1) + sub(23, "a"))) +
        packet(sub(11, num(16, 107) + num(9, 3) + sub(23, "mark"))) +
        packet(sub(11, num(1, 5) + num(2, 3) + num(9, 2))));
  EXPECT_EQ(rows("select ts, dur, t.name, extract_arg(arg_set_id, 'thread_dur') from slice "
                 "join track t on t.id = track_id"),
            "105000,5000,main,3000");
  EXPECT_EQ(rows("select ts from instant"), "107000");
}

TEST_F(TrackEvents, AreSkippedFromALossUntilTheStateIsCleared) {
  const auto mark = [](int64_t ts, const std::string& more) {
    return packet(at(ts) + more + sub(11, num(9, 3) + sub(23, "mark")));
  };
  given(main_thread() + mark(10, cleared()) + mark(20, needs_state() + num(42, 1)) +
        mark(30, needs_state()) + mark(40, cleared()));
  EXPECT_EQ(rows("select ts from instant"), "10\n40");
  EXPECT_EQ(rows("select source, ts, dur, reason from loss"), "thread main,10,30,buffer_full");
  EXPECT_EQ(stats(), "packet_without_state,2\npackets_lost,1");
}

TEST_F(TrackEvents, OfJoinedTracesStayApart) {
  const auto trace = [](int64_t ts, const std::string& name) {
    return packet(sub(33, "")) + track(1, sub(2, name)) + slice(ts, ts + 1, 1, "a", flow(1)) +
           slice(ts + 2, ts + 3, 1, "b", flow(1));
  };
  given(trace(100, "first") + trace(10, "second"));
  EXPECT_EQ(rows("select ts, t.name from slice join track t on t.id = track_id order by ts"),
            "10,second\n12,second\n100,first\n102,first");
  EXPECT_EQ(rows("select count(*) from flow"), "2");
}

TEST_F(TrackEvents, OfTwoMachinesStayApart) {
  const std::string guest = num(98, 5);
  given(main_thread() + slice(1, 4, 2, "host") + bundle(0, switch_to(1, 0, 0, 8, "main")) +
        packet(guest + sub(60, num(1, 2) + sub(4, num(1, 7) + num(2, 8) + sub(5, "guest")))) +
        packet(guest + at(2) + sub(11, num(9, 3) + num(11, 2))) +
        packet(guest + sub(1, num(1, 0) + switch_to(2, 0, 0, 8, "guest"))));
  EXPECT_EQ(rows("select cpu, name, tid, upid from sched join thread using (utid)"),
            "0,main,8,0\n1,guest,8,1");
  EXPECT_TRUE(contains(warnings(), "holds 2 machines"));
  EXPECT_EQ(stats(), "machine_not_aligned,1");
}

TEST_F(TrackEvents, AndOthersAreCountedWhereTheyAreNotRead) {
  given(instant(1, 0, "typed", sub(29, "") + arg("a", sub(14, "")) + num(12, 5)) +
        packet(sub(39, "")) + packet(at(2) + sub(7, sub(2, ""))) +
        bundle(0, ftrace(3, 8, 50, "") + print(4, 0, "B|7|idle") + ftrace(5, 8, 37, num(1, 3)) +
                      sub(2, num(2, 8)) + sub(2, "\xff")));
  EXPECT_EQ(stats(),
            "extra_counter_without_track,1\nftrace_event_not_read,1\ninterrupt_without_entry,1\n"
            "malformed_event,2\nmarker_without_thread,1\npacket_not_read,1\nstatistic_not_read,1\n"
            "typed_argument_not_read,2");
}

std::string mark_on(int clock, int64_t ts) {
  return packet(at(ts) + num(58, clock) + sub(11, num(9, 3) + sub(23, "mark")));
}

TEST_F(Clocks, ConvertByTheLatestSnapshotAndThroughOthers) {
  given(packet(sub(6, reading(6, 1000) + reading(3, 100))) +
        packet(sub(6, reading(6, 5000) + reading(3, 200))) +
        packet(sub(6, reading(3, 200) + reading(777, 1, num(4, 10)))) + mark_on(3, 50) +
        mark_on(3, 150) + mark_on(3, 250) + mark_on(777, 8));
  EXPECT_EQ(rows("select ts from instant"), "950\n1050\n5050\n5070");
  expect_same("select ts from instant", "select ts from slice");
}

TEST_F(Clocks, MayBeLinkedAfterTheirEvents) {
  given(mark_on(777, 5) + mark_on(65, 1) + mark_on(6, 1) +
        packet(sub(6, reading(777, 0) + reading(3, 100) + reading(65, 0))) +
        packet(sub(6, reading(3, 0) + reading(6, 1000))));
  EXPECT_EQ(rows("select ts from instant"), "1\n1101\n1105");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Clocks, ThatNothingLinksKeepTheirReadings) {
  given(mark_on(6, 1) + mark_on(777, 5) + mark_on(64, 9));
  EXPECT_EQ(rows("select ts from instant"), "1\n5");
  EXPECT_EQ(stats(), "clock_not_defined,1\nclock_not_linked,1");
}

TEST_F(Damage, CompressedPacketsAreReadInPlace) {
  write("inner", slice(3, 4, 2, "zstd"));
  output_of("zstd -q inner");
  given(deflated(main_thread() + slice(1, 2, 2, "zlib")) + sub(1, sub(133, read("inner.zst"))));
  EXPECT_EQ(rows(kSlices), "zlib,1,1\nzstd,3,1");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Damage, WhatIsBeyondALimitIsRefused) {
  std::string deep = num(4, 1);
  for (int i = 0; i < 200; ++i) deep = sub(12, deep);
  output_of("head -c 65M /dev/zero | zstd -q > bomb");
  given(slice(1, 2, 0, "sound") + deflated(deflated(slice(3, 4, 0, "nested"))) +
        sub(1, sub(133, read("bomb"))) + instant(5, 0, "deep", arg("a", deep)) +
        instant(int64_t{1} << 62, 0, "late") + bundle(5000, "") +
        instant(6, 0, "key", arg(std::string(5000, 'k'), sub(12, num(4, 1)))));
  EXPECT_EQ(rows("select name from slice union all select name from instant"), "sound");
  EXPECT_EQ(stats(), "event_beyond_limit,6");

  std::string bombs;
  for (int i = 0; i < 5; ++i) bombs += sub(1, sub(133, read("bomb")));
  given(bombs);
  EXPECT_TRUE(contains(warnings(), "decompresses beyond the limit"));
}

TEST_F(Damage, ReadingGoesOnAtTheNextPacket) {
  const std::string head = slice(1, 2, 0, "before");
  const std::string tail = slice(5, 6, 0, "after");
  for (const std::string& damage : {std::string("\x0a\xff\xff\x03junk"), std::string(100, '\0'),
                                    instant(3, 0, "half").substr(0, 3)}) {
    given(std::string(head).append(damage).append(tail));
    EXPECT_EQ(rows(kSlices), "before,1,1\nafter,5,1");
    EXPECT_EQ(rows("select source, reason from loss"), "file,damaged");
    EXPECT_TRUE(contains(warnings(), "t.pftrace: at byte " + std::to_string(head.size())));
  }
}

TEST_F(Damage, ACutFileKeepsItsWholePackets) {
  const std::string last = instant(3, 0, "last");
  for (const size_t kept : {size_t{1}, last.size() - 1}) {
    given(slice(1, 2, 0, "whole") + last.substr(0, kept));
    EXPECT_EQ(rows(kSlices), "whole,1,1");
    EXPECT_EQ(stats(), "truncated_input,1");
    EXPECT_EQ(rows("select ts, reason from loss"), "2,cut");
  }
}

TEST_F(Damage, OneBadEventCostsNoOther) {
  given(packet(at(1) + sub(11, "\xff")) + packet(sub(11, num(9, 3))) + event(2, num(9, 4)) +
        event(3, num(9, 3) + num(10, 4)) + slice(4, 5, 0, "caf\xe9"));
  EXPECT_EQ(rows(kSlices), "caf\uFFFD,4,1");
  EXPECT_EQ(stats(), "interned_text_missing,1\ninvalid_utf8_replaced,1\nmalformed_event,3");
}

}  // namespace
}  // namespace weft::test::pf
