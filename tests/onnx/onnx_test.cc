#include "onnx/onnx_test.h"

#include <fmt/core.h>

#include <filesystem>

namespace weft::test {

void OnnxTest::SetUp() {
  namespace fs = std::filesystem;
  WEFT_REQUIRE(fs::exists(ONNXRUNTIME_LIBRARY) && fs::exists(ONNX_MODELS),
               "needs ONNX Runtime and its test data, which ./dev test gets with micromamba");
  fs::create_symlink(ONNX_MODELS "/light_squeezenet.onnx", path("squeezenet.onnx"));
  fs::create_symlink(ONNX_MODELS "/light_resnet50.onnx", path("resnet50.onnx"));
  fs::create_symlink(ONNXRUNTIME_LIBRARY, path("runtime.so"));
  fs::create_directory(path("tmp"));
}

std::string OnnxTest::recorded(const std::string& command, const std::string& options) {
  return fmt::format("TMPDIR=$PWD/tmp weft record {} -- {}", options, command);
}

std::string OnnxTest::query_operators(const std::string& sql, const std::string& trace) const {
  return query(R"(
      with op as materialized (
        select s.*, t.string_value op_type, p.string_value provider from slice s
        join args t on t.arg_set_id = s.arg_set_id and t.key = 'op_type'
        join args p on p.arg_set_id = s.arg_set_id and p.key = 'provider'
        where category = 'onnx') )" +
                   sql,
               trace);
}

std::string OnnxTest::streams() const {
  return query_operators(
      "select stream, count(*), sum(id in (select frame_id from op where frame_id not null)) "
      "from frame group by 1 order by 1");
}

std::string OnnxTest::unaccounted_runs(const std::string& trace) const {
  return query_operators(R"(
      select count(*) from frame f where status = 'ok'
        and id not in (select frame_id from op where frame_id not null)
        and not exists (select 1 from loss where reason = 'not_reported'
                        and loss.ts <= f.ts + f.dur and loss.ts + loss.dur >= f.ts))",
                         trace);
}

void OnnxTest::expect_operators_in_runs(bool in_all) const {
  EXPECT_EQ(query_operators(R"(
      select min(coalesce(op.ts >= run.ts and op.ts + op.dur <= run.ts + run.dur and
                          op.ts >= frame.ts and op.ts + op.dur <= frame.ts + frame.dur, 0)) fits
      from op left join frame on frame.id = op.frame_id
        left join slice run on run.name = 'Run' and run.frame_id = op.frame_id and
                               run.track_id = op.track_id)"),
            "1");
  EXPECT_EQ(query("select distinct reason from loss"), in_all ? "" : "not_reported");
  EXPECT_EQ(unaccounted_runs(), "0");
  EXPECT_EQ(query("select * from stats"), "");
}

std::string OnnxTest::witnessed() const {
  return query_operators(R"(
      select count(*) from op join slice w on w.track_id = op.track_id and w.frame_id = op.frame_id
      where w.name = 'witness' and op_type = 'Witness'
        and w.ts >= op.ts - (select sum(error_ns) from clock)
        and w.ts + w.dur <= op.ts + op.dur + (select sum(error_ns) from clock))");
}

}  // namespace weft::test
