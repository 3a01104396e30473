// How the adapter gets into a program, and stays out of all others.
#include <filesystem>

#include "onnx/onnx_test.h"

namespace weft::test {
namespace {

constexpr const char* kPreload = WEFT_LIBRARY_DIR "/weft/preload/libweft-native.so";

class OnnxLoading : public OnnxTest {
 protected:
  /// The program behaves as it does without Weft, on both of its outputs.
  void expect_unharmed(const std::string& command) const {
    const std::string script = "sh -c '" + command + " 2>&1'";
    EXPECT_EQ(output_of(recorded(script)), output_of(script)) << command;
  }

  void expect_loader_recorded(const std::string& arguments) const {
    output_of("rm -f trace.weft; " + recorded("onnx_loader " + arguments + " squeezenet.onnx"));
    EXPECT_EQ(streams(), "squeezenet,2,2") << arguments;
  }
};

TEST_F(OnnxLoading, FindsARuntimeThatIsOpenedLater) {
  expect_loader_recorded(ONNXRUNTIME_LIBRARY " OrtGetApiBase 20");
  expect_loader_recorded(WEFT_BINARY_DIR "/tests/libonnx_plugin.so by_call 20");
  expect_loader_recorded(WEFT_BINARY_DIR "/tests/libonnx_plugin.so by_tail_call 20");
}

TEST_F(OnnxLoading, ServesTheVersionsThatTheRuntimeDoes) {
  expect_loader_recorded(ONNXRUNTIME_LIBRARY " OrtGetApiBase 1");
  expect_unharmed("{ onnx_loader " ONNXRUNTIME_LIBRARY " OrtGetApiBase 999 none; echo $?; }");
}

TEST_F(OnnxLoading, HarmsNoOtherProgram) {
  EXPECT_EQ(output_of(recorded("bystander_plain")), "runtime: 0, error: 1\nlibweft: 0");
  for (const char* command : {"bystander_static", "bystander_asan", "bystander_asan_options",
                              "ASAN_OPTIONS=detect_leaks=0 bystander_asan", "bystander_tsan"}) {
    expect_unharmed(command);
  }
}

#ifdef __x86_64__
TEST_F(OnnxLoading, HarmsNo32BitProgram) {
  WEFT_REQUIRE(std::filesystem::exists("/lib32/libc.so.6"), "needs libc6-i386");
  expect_unharmed("/lib32/libc.so.6");
}
#endif

TEST_F(OnnxLoading, KeepsTheUsersPreload) {
  const Outcome outcome = run("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" WEFT_BINARY_DIR
                              "/tests/libonnx_wrapper.so " +
                              recorded("onnx_run squeezenet.onnx 2"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "wrapped"));
  EXPECT_EQ(streams(), "squeezenet,2,2");
}

TEST_F(OnnxLoading, IsListedOnceInNestedCaptures) {
  EXPECT_EQ(output_of(recorded("weft record -o inner.weft -- printenv LD_PRELOAD ASAN_OPTIONS")),
            output_of(recorded("printenv LD_PRELOAD ASAN_OPTIONS")));
}

TEST_F(OnnxLoading, ObeysNoAdapters) {
  EXPECT_EQ(output_of(recorded("sh -c 'echo \"<$LD_PRELOAD>\"'", "--no-adapters")), "<>");
  output_of(recorded("onnx_scenario binding squeezenet.onnx", "--no-adapters"));
  EXPECT_EQ(query("select count(*) from frame"), "0");
}

TEST_F(OnnxLoading, CreatesNothingOutsideACapture) {
  // Even a file that comes and goes would move the folder's time.
  EXPECT_EQ(
      output_of(std::string("touch -d @1 . tmp $WEFT_RUNTIME_DIR; TMPDIR=$PWD/tmp LD_PRELOAD=") +
                kPreload +
                " onnx_run squeezenet.onnx 2 >/dev/null; stat -c %Y . tmp $WEFT_RUNTIME_DIR"),
      "1\n1\n1");
}

TEST_F(OnnxLoading, CapturesByEnvironment) {
  output_of(std::string("WEFT_OUTPUT=trace.weft LD_PRELOAD=") + kPreload +
            " onnx_scenario never_released squeezenet.onnx; await '[ -e trace.weft ]'");
  EXPECT_EQ(streams(), "squeezenet,3,3");
}

}  // namespace
}  // namespace weft::test
