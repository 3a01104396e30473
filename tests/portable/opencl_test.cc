// OpenCL libraries that load no layers.
#include <filesystem>

#include "portable/portable_test.h"

namespace weft::test {
namespace {

#define OLD_LOADER OLD_SYSTEMS "/ocl-icd-2.2/lib"

class WithoutLayers : public PortableTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd"), "needs pocl-opencl-icd");
  }

  /// Gives a script `library NAME SOURCE ARG...`, and `client NAME ARG...`.
  void build(const std::string& script) const {
    output_of(prepared(R"sh(
      link="-L . -Wl,-rpath,$PWD"
      library() { cc -shared -fPIC -I $root/src $here/$2 -o $1 $link "${@:3}"; }
      client() { cc $here/client.c -o $1 $link "${@:2}"; }
    )sh" + script));
  }
};

TEST_F(WithoutLayers, AProgramThatLinksAVendorsLibraryIsRecorded) {
  build("library libmali.so vendor.c");
  for (const std::string flags : {"-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-pg",
                                  "-DBY_ADDRESS", "-DBY_ADDRESS -fno-pie -no-pie"}) {
    SCOPED_TRACE(flags);
    build("client app -lmali " + flags);
    expect_client_recorded("./app");
  }
}

TEST_F(WithoutLayers, APluginThatLinksItIsRecorded) {
  build(
      "library libmali.so vendor.c; library plugin.so client.c -DAS_PLUGIN -lmali\n"
      "cc $here/host.c -o host; cc $here/host.c -o linked -Wl,--no-as-needed ./plugin.so $link");
  for (const char* command : {"./host now ./plugin.so", "./host lazy ./plugin.so",
                              "./host deep ./plugin.so", "./linked now"}) {
    expect_client_recorded(command);
  }
}

TEST_F(WithoutLayers, AProgramThatOpensItIsRecorded) {
  build("library libmali.so vendor.c; library libtiny.so tiny_driver.c; client app -DBY_DLSYM");
  for (const char* libraries :
       {"libmali.so", "libmali.so -", "libtiny.so libmali.so libmali.so", "libtiny.so"}) {
    expect_client_recorded(std::string("./app ") + libraries);
  }
}

TEST_F(WithoutLayers, AShimIsRecordedOnceWhateverIsBehindIt) {
  // Or the shim would take the driver's calls of its own functions.
  build("library libmali.so vendor.c -Wl,-Bsymbolic");
  for (const std::string inner : {"libmali.so", "libOpenCL.so.1"}) {
    SCOPED_TRACE(inner);
    build("library libshim.so vendor.c -DINNER='\"" + inner + "\"'; client app -lshim");
    expect_client_recorded("./app");
  }
}

TEST_F(WithoutLayers, ALoaderWithLayersIsRecordedOnce) {
  build(
      "client app -lOpenCL; mkdir -p other/weft; cp $lib/libweft.so.0 other\n"
      "cp $lib/weft/libweft-opencl.so other/weft");
  for (const char* command :
       {"./app", "OPENCL_LAYERS= ./app", "OPENCL_LAYERS=$PWD/other/weft/libweft-opencl.so ./app"}) {
    expect_client_recorded(command);
  }
  EXPECT_EQ(output_of("weft record -o other.weft -- printenv OCL_ICD_LAYERS"),
            WEFT_LIBRARY_DIR "/weft/libweft-opencl.so");
}

TEST_F(WithoutLayers, AnOldLoaderGivesTheSameTasksAsANewOne) {
  WEFT_REQUIRE(std::filesystem::exists(OLD_LOADER), "needs conda-forge's ocl-icd 2.2");
  build("client app -lOpenCL");
  expect_client_recorded("LD_LIBRARY_PATH=" OLD_LOADER " ./app");

  const std::string infer = "weft record -- infer --frame-count 4 --fps 0 --picture-side 256";
  const std::string tasks =
      "select name, kind, count(finish_ts), count(frame_id) from task group by 1";
  output_of(prepared("rm trace.weft; " + infer));
  const std::string by_layer = query(tasks);
  output_of(prepared("rm trace.weft; LD_LIBRARY_PATH=" OLD_LOADER " " + infer));
  EXPECT_EQ(query(tasks), by_layer);
  EXPECT_EQ(query("select count(frame_id) from task"), "80");
}

TEST_F(WithoutLayers, TheUsersOwnWrappersStillSeeEachCall) {
  write("wrapper.c", R"(#include <dlfcn.h>
    #include <stdio.h>
    int clFinish(void* queue) {
      FILE* log = fopen("calls", "a");
      fputs(NAME, log);
      fclose(log);
      return ((int (*)(void*))dlsym(RTLD_NEXT, "clFinish"))(queue);
    })");
  build(
      "library libmali.so vendor.c; client app -lmali\n"
      "for name in a b; do cc -shared -fPIC -DNAME=\\\"$name\\\" wrapper.c -o $name.so; done");
  expect_client_recorded("LD_PRELOAD=./a.so:./b.so:$LD_PRELOAD ./app");
  EXPECT_EQ(read("calls"), "abab");
}

TEST_F(WithoutLayers, AProgramFindsNothingThatIsNotThere) {
  build(R"sh(
    library libtiny.so tiny_driver.c; library probe.so probe.c; library unlinked.so client.c -DAS_PLUGIN
    cc $here/host.c -o host; cc $here/probe.c -o alone
    cc $here/probe.c -o linked $link -Wl,--no-as-needed -ltiny)sh");
  for (const char* command : {"./alone", "./host now ./libtiny.so ./probe.so"}) {
    EXPECT_EQ(record_unharmed(command),
              "clFinish:0000 clSVMAlloc:0000 OrtGetApiBase:0000 libweft:0");
  }
  EXPECT_EQ(record_unharmed("./linked"),
            "clFinish:1111 clSVMAlloc:0000 OrtGetApiBase:0000 libweft:0");
  EXPECT_TRUE(contains(record_unharmed("./host now ./unlinked.so"), "undefined symbol: cl"));
}

TEST_F(WithoutLayers, EachObjectKeepsTheLibraryThatItsVersionsChoose) {
  // libwrong.so has the same names, under another version, and must never be called.
  build(R"sh(
    echo 'RIGHT { cl*; };' >right; echo 'WRONG { cl*; };' >wrong
    library libtiny.so tiny_driver.c -Wl,--version-script=right
    library libwrong.so vendor.c -DINNER='"none"' -Wl,--version-script=wrong
    library plugin.so client.c -DAS_PLUGIN -ltiny
    cc $here/host.c -o host $link -Wl,--no-as-needed -lwrong
    client app -ltiny)sh");
  expect_client_recorded("./host now ./plugin.so");
  // Before a first call, the preload cannot tell which library wins, and leaves both alone.
  for (const char* command : {"./host lazy ./plugin.so", "./host deep ./plugin.so",
                              "LD_PRELOAD=./libwrong.so:$LD_PRELOAD ./app"}) {
    EXPECT_EQ(record_unharmed(command), "value 3, queue flags 0");
  }
}

TEST_F(WithoutLayers, TheProgramsReadOnlyPagesStaySo) {
  build(
      "library libtiny.so tiny_driver.c\n"
      "echo '#include <stdlib.h>\nint clFinish(void*); int main() { clFinish(0); "
      "return system(\"grep /app /proc/$PPID/maps | cut -c 27-30\"); }' >app.c\n"
      "cc app.c -o app $link -ltiny -Wl,-z,now,-z,relro");
  EXPECT_TRUE(contains(record_unharmed("./app"), "r--p\nrw-p"));
}

TEST_F(WithoutLayers, DoctorSaysHowOpenClIsRecorded) {
  build(
      "library libOpenCL.so.1 vendor.c; mkdir -p 'a b'/{bin,lib/weft}; cp $(which weft) 'a b/bin'\n"
      "cp $lib/libweft.so.0 'a b/lib'; cp -r $lib/weft/{*.so,preload} 'a b/lib/weft'");
  const auto finding = [&](const std::string& weft) {
    return output_of(weft + " doctor | grep 'OpenCL adapter'");
  };
  EXPECT_TRUE(contains(finding("weft"), "libOpenCL.so.1 loads it"));
  EXPECT_TRUE(contains(finding("'a b/bin/weft'"), "libOpenCL.so.1 loads it"));
  EXPECT_TRUE(contains(finding("LD_LIBRARY_PATH=. weft"), "it is recorded through LD_PRELOAD"));
  EXPECT_TRUE(contains(finding("LD_LIBRARY_PATH=. 'a b/bin/weft'"),
                       "limited  OpenCL adapter: LD_PRELOAD cannot name"));
}

}  // namespace
}  // namespace weft::test
