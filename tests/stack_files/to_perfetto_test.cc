#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include <set>

#include "export/perfetto/writer.h"
#include "export/text/writer.h"
#include "import/load.h"
#include "stack_files/stack_files.h"
#include "trace/builder.h"
#include "trace/diagnosis.h"
#include "trace/query/callsites.h"

namespace weft::test {
namespace {

class StacksToPerfetto : public StackFiles {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(run("perfetto-query").status == 0, "cannot get Perfetto's trace processor");
    output_of("weft convert planner.txt -o t.pftrace");
  }

  /// Perfetto's rows, with "|" between cells.
  std::string in_perfetto(const std::string& sql) const {
    write("query.sql", sql);
    return output_of(
        R"sh(perfetto-query t.pftrace "$(cat query.sql)" | tail -n +2 | tr -d '"' | tr '\t' '|')sh");
  }
};

/// Each callsite's `stack`, from its outermost frame.
const std::string kStacksInPerfetto = R"(
  with recursive place as (
    select frame.id, frame.name || ifnull('@' || source_file || ':' || line_number, '') as text
    from stack_profile_frame frame left join stack_profile_symbol using (symbol_set_id)),
  stacks(callsite_id, stack) as (
    select site.id, text from stack_profile_callsite site join place on place.id = frame_id
    where parent_id is null
    union all
    select site.id, stack || ';' || text from stack_profile_callsite site
    join stacks on callsite_id = parent_id join place on place.id = frame_id) )";

TEST_F(StacksToPerfetto, FillItsProfileWithTheSamplesOnACpuAlone) {
  EXPECT_EQ(
      in_perfetto(kStacksInPerfetto +
                  "select ts, tid, cpu, cpu_mode, unwind_error is not null, stack from "
                  "perf_sample join thread using (utid) join stacks using (callsite_id) "
                  "order by ts"),
      "1010000000|7|0|user|0|main@main.cc:12;nav::plan@planner.cc:40;Tree::operator[]@tree.h:88\n"
      "1015000000|7|0|user|0|main@main.cc:12;nav::plan@planner.cc:40;Tree::operator[]@tree.h:88\n"
      "1020000000|7|1|user|0|main@main.cc:12;nav::plan@planner.cc:41;[libc.so.6]\n"
      "1080000000|8|1|kernel|1|save@log.cc:7;write;pipe_write");
  EXPECT_EQ(in_perfetto("select mapping.name, build_id, rel_pc from stack_profile_frame frame join "
                        "stack_profile_mapping mapping on mapping.id = mapping "
                        "where frame.name in ('main', '[libc.so.6]') order by rel_pc"),
            "/opt/planner|00c0ffee|100\n/lib/libc.so.6|abcd|300");
  EXPECT_EQ(in_perfetto("select name from stats where value > 0 and "
                        "(severity != 'info' or name glob '*error*' or name glob '*invalid*')"),
            "");
}

TEST_F(StacksToPerfetto, DrawAWaitUnderItsThreadWithItsStack) {
  EXPECT_EQ(
      in_perfetto(
          "select ts, dur, tid, slice.name, extract_arg(slice.arg_set_id, 'debug.stack') "
          "from slice join thread_track on thread_track.id = track_id join thread using (utid)"),
      "1030000000|40000000|8|write ← save|pipe_write ← write ← save");
}

TEST_F(StacksToPerfetto, ComeBackAsTheSameLog) {
  output_of("weft convert planner.txt -o direct.txt; weft convert t.pftrace -o back.txt");
  EXPECT_EQ(read("back.txt"), read("direct.txt"));
}

template <typename Value>
Value one_of(std::vector<Value> values) {
  return *rc::gen::elementOf(std::move(values));
}

/// None, or any row that is there.
template <typename Row>
Id<Row> any_row(const TraceBuilder& builder) {
  const size_t count = builder.table<Row>().size();
  const size_t index = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, count + 1));
  return index == count ? Id<Row>() : Id<Row>(index);
}

Trace random_stacks() {
  TraceBuilder builder;
  const auto name = [&] {
    const auto text = one_of<std::string>(
        {"", "main", "_Z1fv", "a b/c", "\"\n;", "[vdso]", "/kernel", "ERROR", "//x"});
    return text.empty() ? StringId() : builder.text(text);
  };
  const auto number = [] { return one_of<MaybeInt>({{}, 0, 7, -1, int64_t{1} << 40}); };
  const auto flag = [] { return *rc::gen::arbitrary<bool>(); };
  const ProcessId process = builder.add(Process{.pid = 5});
  const std::vector threads = {builder.add_thread({process, 5}), builder.add_thread({process, 6}),
                               builder.add_thread({.tid = 9})};
  for (const char* build_id : {"00", "0a1b", "ff"})
    builder.add(Binary{name(), builder.text(build_id), flag()});
  builder.add(Binary{.path = name()});
  for (int count = *rc::gen::inRange(0, 30); count > 0; --count) {
    builder.add(Callsite{any_row<Callsite>(builder), any_row<Binary>(builder), number(), name(),
                         name(), number(), flag()});
    builder.add(StackSample{
        Timestamp(one_of<int64_t>({-5, 0, 100, 101})), one_of<Duration>({0, 50}), one_of(threads),
        flag() ? SampleKind::kCpu : SampleKind::kBlocked, any_row<Callsite>(builder),
        one_of<CpuId>({{}, CpuId(0), CpuId(3)}), number(), flag()});
  }
  builder.add(StackSample{.utid = threads.front()});
  return std::move(builder).finish();
}

/// Each sample with all that it refers to, and no ids.
std::multiset<std::string> spell_samples(const Trace& trace) {
  std::multiset<std::string> samples;
  for (const StackSample row : trace.stack_samples.rows()) {
    std::string text =
        fmt::format("{} {} {} {} {} {} {}", row.ts.ns(), row.dur, *trace.threads[row.utid].tid,
                    name_of(row.kind), row.cpu.index(), *row.period_ns, row.incomplete);
    for (const CallsiteId id : stack_of(trace, row.callsite_id)) {
      const Callsite call = trace.callsites[id];
      RC_ASSERT(!call.parent_id || call.parent_id < id);
      text += fmt::format(" | {} {} {} {} {}", *call.address, trace.strings[call.function],
                          trace.strings[call.file], *call.line, call.inlined);
      if (!call.binary_id) continue;
      const Binary binary = trace.binaries[call.binary_id];
      text += fmt::format(" in {} {} {}", trace.strings[binary.path],
                          trace.strings[binary.build_id], binary.is_kernel);
    }
    samples.insert(text);
  }
  return samples;
}

TEST_F(StackFiles, OfAnyShapeComeBackFromPerfettoAndFromText) {
  EXPECT_TRUE(rc::check([&] {
    const Trace trace = random_stacks();
    const std::vector paths = {path("t.pftrace"), path("t.txt")};
    constexpr int kAnew = O_WRONLY | O_CREAT | O_TRUNC;
    perfetto::write_trace(trace, {}, File::open(paths[0], kAnew));
    text::write_trace(trace, File::open(paths[1], kAnew));
    for (const std::string& file : paths) {
      const Trace back = load_trace({&file, 1}, {}, foreign_formats());
      RC_ASSERT(spell_samples(back) == spell_samples(trace));
      RC_ASSERT(back.warnings.empty() && back.slices.empty() && back.args.empty());
    }
  }));
}

}  // namespace
}  // namespace weft::test
