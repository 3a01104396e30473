#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "export/text/writer.h"
#include "import/load.h"
#include "support/open_builder.h"
#include "support/tour.h"
#include "trace/builder.h"

namespace weft::test {
namespace {

class TextRoundTrip : public TourTest {
 protected:
  /// Every table of trace.weft, ids and all, with the arguments beside their rows.
  void expect_same_from_text() const {
    output_of("weft convert trace.weft -o log.txt && cut -d ' ' -f 2 log.txt | sort -cg");
    const Trace empty;
    for_each_table(empty, [&](std::string_view name, std::string_view id, const auto& table) {
      std::string columns(id);
      table.for_each_column([&]<typename Cell>(const Column& column, std::span<const Cell>) {
        columns += columns.empty() ? "" : ", ";
        columns += std::is_same_v<Cell, ArgSetId>
                       ? "(select group_concat(key || quote(int_value) || quote(real_value) || "
                         "quote(string_value)) from args a where a.arg_set_id = t.arg_set_id)"
                   : std::is_same_v<Cell, ArgValue> ? "int_value, real_value, string_value"
                                                    : column.name;
      });
      const std::string sql = fmt::format("select {} from {} t", columns, name);
      const auto rows = [&](std::string_view trace) {
        return output_of(fmt::format("weft query {} --csv -e \"{}\" | sort", trace, sql));
      };
      EXPECT_EQ(rows("log.txt"), rows("trace.weft")) << name;
    });
    EXPECT_EQ(output_of("weft summary log.txt --json"),
              output_of("weft summary trace.weft --json"));
  }

  Trace through_text(const Trace& trace) const {
    const std::string log = path("log.txt");
    text::write_trace(trace, File::open(log, O_WRONLY | O_CREAT | O_TRUNC));
    return load_trace({&log, 1});
  }
};

TEST_F(TextRoundTrip, TheTour) {
  output_of("weft record -- tour");
  expect_same_from_text();
  expect_tour("log.txt");
  output_of("weft convert log.txt -o again.txt && cmp log.txt again.txt");
}

TEST_F(TextRoundTrip, ThePipelineWithLosses) {
  output_of("weft record --mode fill --buffer 64K -- infer --frame-count 200 --fps 0");
  ASSERT_NE(query("select count(*) from loss"), "0");
  expect_same_from_text();
}

TEST_F(TextRoundTrip, ThePipelineWithWhateverTheMachineGives) {
  output_of("weft record --sources default -- infer --frame-count 20 --thread-num 2");
  expect_same_from_text();
  output_of("weft convert log.txt -o log.pftrace");
}

TEST_F(TextRoundTrip, AWindowIsTheSameAsOfTheRecording) {
  output_of(
      "weft record -o trace.weft -- infer --frame-count 20 && weft convert trace.weft -o l.txt");
  const std::string recording = path("trace.weft");
  const Trace trace = load_trace({&recording, 1});
  const Frame frame = trace.frames[FrameId(10)];
  const std::string window = fmt::format(" --from {}ns --to {}ns", frame.ts - trace.origin,
                                         frame.ts + *frame.dur - trace.origin);
  const std::string sql = "select name, ts, dur from slice order by 2, 3";
  EXPECT_EQ(query(sql, "l.txt" + window), query(sql, "trace.weft" + window));
  EXPECT_NE(query(sql, "l.txt" + window), query(sql, "l.txt"));
}

TEST_F(TextRoundTrip, AnyNamesAndNumbersStayWhatTheyWere) {
  EXPECT_TRUE(rc::check([&](int64_t integer, uint64_t bits) {
    const auto piece = rc::gen::element<std::string>(
        "a", "7", " ", "\"", "\\", "\n", "\r", "\t", "/", "=", "#2", " ;", "\x1b", "\xff", "\u0085",
        "\u4e16", "weft 1.000000000 end ;", std::string(1, '\0'));
    std::string bytes;
    for (const auto& part :
         *rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(piece))) {
      bytes += part;
    }
    const auto real = std::bit_cast<double>(bits);
    RC_PRE(!std::isnan(real));

    OpenBuilder builder;
    const StringId name = builder.text(bytes);
    // Two of each, which nothing but their order tells apart.
    for (int copy = 0; copy < 2; ++copy) {
      Trace& trace = builder.trace();
      const ThreadId thread = builder.add_thread({trace.processes.add({1, name}), 1, name});
      const ArgSetId args = builder.begin_args();
      for (const ArgValue& value :
           {ArgValue(name), ArgValue(integer), ArgValue(real), ArgValue(2.0)}) {
        builder.add_arg(name, value);
      }
      trace.slices.add({.ts = Timestamp(-5),
                        .name = name,
                        .track_id = builder.track_of(thread),
                        .frame_id = trace.frames.add({.stream = name}),
                        .task_id = trace.tasks.add({.name = name, .create_ts = Timestamp(1)}),
                        .arg_set_id = args});
    }
    const Trace written = std::move(builder).finish();
    const Trace read = through_text(written);

    RC_ASSERT(read.warnings.empty());
    RC_ASSERT(read.processes.size() + read.threads.size() + read.frames.size() == 6U);
    const Slice slice = read.slices[SliceId(1)];
    RC_ASSERT(slice.ts.ns() == -5 && slice.track_id == TrackId(1) && slice.frame_id == FrameId(1));
    RC_ASSERT(slice.name && !slice.category && read.strings[slice.name] == written.strings[name]);
    for (const StringId same : {read.threads[ThreadId(1)].name, read.tasks[slice.task_id].name,
                                read.frames[slice.frame_id].stream, read.args[Id<Arg>(0)].key}) {
      RC_ASSERT(same == slice.name);
    }
    std::vector<ArgValue> values;
    for (const Arg arg : read.args_of(slice.arg_set_id)) values.push_back(arg.value);
    RC_ASSERT(values == (std::vector<ArgValue>{slice.name, integer, real, 2.0}));
  }));
}

}  // namespace
}  // namespace weft::test
