// What ./dev board builds, under qemu-user.
#include <fmt/core.h>

#include "remote/remote_test.h"

namespace weft::test {
namespace {

struct Architecture {
  const char* name;
  const char* triplet;
  const char* emulator;
  /// As uname says it.
  const char* machine;
  friend std::ostream& operator<<(std::ostream& out, const Architecture& architecture) {
    return out << architecture.name;
  }
};

class Cross : public RemoteTest, public testing::WithParamInterface<Architecture> {
 protected:
  /// Gives a script $kit, $programs, `cc`, `c++`, and `$emulate PROGRAM`.
  static std::string with_tools(const std::string& script) {
    return fmt::format(R"sh(
      kit={0}/build/dev/lib/weft/boards/{1} programs={0}/tests/programs
      cc() {{ {2}-gcc -O2 -I $kit/include -L $kit/lib "$@" -lweft; }}
      c++() {{ {2}-g++ -std=c++20 -O2 -I $kit/include -L $kit/lib "$@" -lweft; }}
      qemu=$(command -v {3}) libraries="-L /usr/{2} -E LD_LIBRARY_PATH=$kit/lib"
      # The kernel names a thread after the emulator.
      mkdir qemu; ln -s $qemu qemu/tour
    )sh",
                       WEFT_SOURCE_DIR, GetParam().name, GetParam().triplet, GetParam().emulator) +
           script;
  }
};

INSTANTIATE_TEST_SUITE_P(
    For, Cross,
    testing::Values(Architecture{"aarch64", "aarch64-linux-gnu", "qemu-aarch64", "aarch64"},
                    Architecture{"armv7", "arm-linux-gnueabihf", "qemu-arm", "armv7l"}),
    [](const auto& architecture) { return std::string(architecture.param.name); });

TEST_P(Cross, TheAgentAndTheStaticLibraryRecordEveryKindOfEvent) {
  output_of(with_tools(
      "cc -static $programs/tour.c -o tour\n"
      "$qemu $kit/bin/weft-agent record --no-adapters --clock system -- qemu/tour ./tour\n"
      "$qemu $kit/bin/weft-agent convert trace.weft -o there.pftrace\n"
      "weft convert trace.weft -o here.pftrace\n"
      "weft record -o mixed.weft --clock system -- qemu/tour ./tour"));
  expect_tour("trace.weft");
  expect_tour("mixed.weft");
  const std::string slices = "select ts, dur, name, depth from slice order by 1, 2, 3";
  EXPECT_EQ(query(slices, "there.pftrace"), query(slices, "here.pftrace"));
}

TEST_P(Cross, TheSharedLibraryCountsExactlyOnItsHotPath) {
  output_of(
      with_tools("c++ $programs/*scenario*.cc -o scenario\n"
                 "$qemu $kit/bin/weft-agent record --no-adapters --buffer 256K -- $qemu $libraries "
                 "./scenario flood 4 100000"));
  EXPECT_EQ(query("select (select count(*) from slice) + (select count(*) from instant) + (select "
                  "ifnull(sum(events), 0) from loss)"),
            "1200000");
  EXPECT_EQ(query("select name from stats"), "");
}

TEST_P(Cross, TheAgentRecordsTheKernelsEvents) {
  WEFT_REQUIRE(geteuid() == 0, "ftrace needs root");
  output_of(with_tools(
      "$qemu $kit/bin/weft-agent record --no-adapters --clock system --sources default -- "
      "steps frames:20:1000"));
  EXPECT_EQ(query("select count(*) >= 20 from sched join thread using (utid) where name = 'steps'"),
            "1");
}

TEST_P(Cross, TheAdaptersLoad) {
  write("load.c",
        "#include <dlfcn.h>\nint main(int c, char** v) { while (--c) if (!dlopen(v[c], RTLD_NOW)) "
        "return 1; }");
  output_of(
      with_tools("cc load.c -o load; $qemu $libraries ./load "
                 "$kit/lib/weft/{libweft-opencl,libweft-onnx,preload/*}.so"));
}

TEST_P(Cross, ThePreloadRecordsAVendorsOpenCl) {
  output_of(with_tools(R"sh(
    sources=$programs/../portable; mkdir include; ln -s /usr/include/CL include
    cc -I include -shared -fPIC $sources/tiny_driver.c -o libtiny.so
    cc -I include $sources/client.c ./libtiny.so -o lazy
    cc -I include $sources/client.c ./libtiny.so -Wl,-z,now -o now
    cc -I include $sources/client.c -DBY_DLSYM -o opens
    cc -I include $sources/client.c -DAS_PLUGIN -shared -fPIC ./libtiny.so -o plugin.so
    cc $sources/host.c -o host)sh"));
  for (const std::string command :
       {"./lazy", "./now", "./opens ./libtiny.so", "./host lazy ./plugin.so"}) {
    output_of("rm -rf trace.weft qemu");
    EXPECT_EQ(output_of(with_tools(
                  "$qemu $kit/bin/weft-agent record --no-adapters --clock system -- $qemu "
                  "$libraries -E LD_PRELOAD=$kit/lib/weft/preload/libweft-native.so " +
                  command)),
              "value 3, queue flags 0");
    EXPECT_EQ(query("select count(finish_ts) from task"), "4") << command;
  }
}

TEST_P(Cross, NothingNeedsALaterGlibcThan227) {
  EXPECT_EQ(output_of(with_tools("{ echo GLIBC_2.27; readelf -W --dyn-syms $kit/lib/libweft.so "
                                 "$kit/lib/weft/{*,preload/*}.so | grep UND | grep -o "
                                 "'GLIBC_[0-9.]*'; } | sort -V | tail -n 1")),
            "GLIBC_2.27");
}

TEST_P(Cross, RemoteChoosesItsAgent) {
  WEFT_REQUIRE_BOARD();
  // The agent is a script here, since the kernel may know no emulator.
  networked(with_tools(fmt::format(R"sh(
    start_board dropbear; cc -static $programs/tour.c -o tour
    rm board/bin/uname; echo 'echo {0}' >board/bin/uname; cp $qemu qemu/copy; ln -sf copy qemu/tour
    mkdir -p kits/{1}/bin; echo "exec $PWD/qemu/copy $kit/bin/weft-agent \"\$@\"" >kits/{1}/bin/weft-agent
    chmod +x board/bin/uname
    WEFT_BOARDS=kits remote --clock system -- qemu/tour ./tour; await_clean_board)sh",
                                   GetParam().machine, GetParam().name)));
  expect_tour("trace.weft");
}

using Kits = ShellTest;

// The target is 8 MB. The agent for x86-64 misses it by its disassembler, which probes need.
TEST_F(Kits, EveryAgentIsStaticAndSmall) {
  EXPECT_EQ(
      output_of("cd " WEFT_SOURCE_DIR "/build/dev/lib/weft/boards\n"
                "for agent in $(find ./a* -name weft-agent -size -8000000c | sort) "
                "             $(find ./x86_64 -name weft-agent -size -9600000c); do\n"
                "  headers=$(readelf -l $agent); [[ $headers == *INTERP* ]] || echo $agent; done"),
      "./aarch64/bin/weft-agent\n./armv7/bin/weft-agent\n./x86_64/bin/weft-agent");
}

}  // namespace
}  // namespace weft::test
