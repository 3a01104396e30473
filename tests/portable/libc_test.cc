// Programs on older glibcs than the one that Weft was built with, and on musl.
#include <fmt/core.h>

#include <filesystem>

#include "portable/portable_test.h"

namespace weft::test {
namespace {

#define STUBS WEFT_BINARY_DIR "/glibc-2.27"

class OldGlibc : public PortableTest {
 protected:
  void SetUp() override {
    WEFT_REQUIRE(std::filesystem::exists(STUBS), "needs a build for glibc 2.27");
    WEFT_REQUIRE(std::filesystem::exists(OLD_SYSTEMS "/glibc-2.17") &&
                     std::filesystem::exists(OLD_SYSTEMS "/glibc-2.28"),
                 "needs conda-forge's glibc sysroots");
  }

  /// Gives a script a `cc` whose programs are built against that glibc, and run on it.
  std::string build_for(const char* version, const std::string& script) const {
    return output_of(prepared(fmt::format(R"sh(
      sysroot=$(echo {0}/glibc-{1}/*/sysroot)
      loader=$(echo $sysroot/lib64/ld-linux*)
      cc() {{
        command cc --sysroot $sysroot -B $sysroot/usr/lib64 -L $sysroot/lib64 -idirafter /usr/include \
          -I $root/include -Wl,--dynamic-linker=$loader,--disable-new-dtags \
          -Wl,-rpath,$sysroot/lib64:{0}/glibc-2.28/lib:$lib:$PWD "$@"
      }}
      )sh",
                                          OLD_SYSTEMS, version) +
                              script));
  }

  void expect_bystander_unharmed(const char* version) const {
    write("version.c",
          "#include <gnu/libc-version.h>\n#include <stdio.h>\n"
          "int main(void) { return puts(gnu_get_libc_version()) < 0; }");
    build_for(version, "cc version.c -o version; cc $here/probe.c -ldl -o probe");
    EXPECT_EQ(record_unharmed("./version"), version);
    EXPECT_TRUE(contains(record_unharmed("./probe"), "clFinish:00"));
  }
};

TEST_F(OldGlibc, AProgramThatUsesNoneOfWeftIsUnharmed) {
  expect_bystander_unharmed("2.28");
  expect_bystander_unharmed("2.17");
}

TEST_F(OldGlibc, NorIsOneThatWrapsMallocOrDlsym) {
  for (const std::string wrapped : {"MALLOC", "DLSYM"}) {
    const std::string build =
        "cc -O2 -shared -fPIC -DWRAP_" + wrapped +
        " $here/wrappers.c -ldl -o libwrapper.so\n"
        "cc $here/wrappers.c -Wl,--no-as-needed,-rpath,$PWD -L . -lwrapper -ldl -o wrapped";
    const std::string expected = wrapped == "DLSYM" ? "wrapped\n1" : "1";
    build_for("2.28", build);
    EXPECT_EQ(record_unharmed("./wrapped"), expected);
    output_of(prepared(build));
    EXPECT_EQ(record_unharmed("./wrapped"), expected);
  }
}

using Sanitized = PortableTest;

TEST_F(Sanitized, AProgramIsUnharmed) {
  for (const std::string sanitizer : {"address", "thread"}) {
    output_of(prepared("cc -fsanitize=" + sanitizer + " $here/wrappers.c -ldl -o sanitized"));
    EXPECT_EQ(record_unharmed("./sanitized"), "1") << sanitizer;
  }
}

TEST_F(OldGlibc, BothLibrariesRecordEveryKindOfEvent) {
  for (const std::string library : {"-L $lib -lweft", "$lib/libweft.a -pthread -ldl"}) {
    build_for("2.28", "cc $root/tests/programs/tour.c -o tour " + library);
    record_unharmed("./tour");
    expect_tour("trace.weft");
  }
}

TEST_F(OldGlibc, OpenClIsRecorded) {
  build_for("2.28",
            "cc -shared -fPIC $here/tiny_driver.c -o libtiny.so\n"
            "cc $here/client.c -L . -ltiny -o linked; cc $here/client.c -DBY_DLSYM -ldl -o opens\n"
            "cc -shared -fPIC $here/client.c -DAS_PLUGIN -L . -ltiny -o plugin.so\n"
            "cc $here/host.c -ldl -o host");
  for (const char* command : {"./linked", "./opens libtiny.so", "./host lazy ./plugin.so"})
    expect_client_recorded(std::string("LD_LIBRARY_PATH=" OLD_SYSTEMS
                                       "/glibc-2.28/lib:$(echo " OLD_SYSTEMS
                                       "/glibc-2.28/*/sysroot/lib64) ") +
                           command);
}

TEST_F(OldGlibc, OnnxRuntimeIsRecorded) {
  WEFT_REQUIRE(std::filesystem::exists(ONNXRUNTIME_DIR "/lib/libonnxruntime.so") &&
                   std::filesystem::exists(ONNX_MODELS_DIR),
               "needs ONNX Runtime and its test data");
  build_for("2.28", "cc -I " ONNXRUNTIME_HEADERS
                    " $root/tests/onnx/loader.c -ldl -pthread -o loader\n"
                    "cp " ONNX_MODELS_DIR
                    "/lib/python3*/site-packages/onnx/backend/test/data/light/"
                    "light_squeezenet.onnx model.onnx || [ -e model.onnx ]");
  record_unharmed("LD_LIBRARY_PATH=" ONNXRUNTIME_DIR
                  "/lib ./loader libonnxruntime.so "
                  "OrtGetApiBase 20 model.onnx");
  EXPECT_EQ(query("select count(*) from frame"), "2");
  EXPECT_EQ(query("select count(*) > 0 from args where string_value = 'Conv'"), "1");
}

// So any function that links, and not only those that are called today, is found at run time.
TEST_F(OldGlibc, EachSymbolOfTheStubsIsWhereTheRealLibraryHasIt) {
  EXPECT_EQ(build_for("2.28", R"sh(
    symbols() { nm -DP --defined-only $1 | sed -n 's/@@/@/; s/\(@GLIBC[^ ]*\).*/\1/p' | sort; }
    for stub in )sh" STUBS R"sh(/*.so.*; do
      [ -n "$(symbols $stub)" ]
      comm -23 <(symbols $stub) <(symbols $sysroot/lib64/${stub##*/})
    done)sh"),
            "");
}

TEST_F(OldGlibc, NothingNeedsALaterVersionThan227) {
  EXPECT_EQ(output_of(prepared(
                "{ echo GLIBC_2.27; nm -Du $lib/libweft.so $lib/weft/{*,preload/*native}.so | "
                "grep -o 'GLIBC_.*'; } | sort -V | tail -n 1")),
            "GLIBC_2.27");
  output_of(
      prepared("cc -shared -Wl,--whole-archive $lib/libweft.a -Wl,--no-whole-archive -L " STUBS
               " -Wl,-z,defs -o whole.so"));
}

TEST_F(OldGlibc, ANewerFunctionFailsTheBuild) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(newer C)
    include()" WEFT_SOURCE_DIR R"(/cmake/OldGlibc.cmake)
    add_library(newer MODULE newer.c)
    weft_link_for_old_glibc(newer))");
  write("newer.c", "#include <unistd.h>\nvoid f(void) { closefrom(3); }");
  EXPECT_TRUE(contains(output_of("cmake -G Ninja -B build; ! ninja -C build"),
                       "undefined reference to `closefrom'"));
}

class Musl : public PortableTest {
 protected:
  void SetUp() override { WEFT_REQUIRE(run("which musl-gcc").status == 0, "needs musl-tools"); }
};

TEST_F(Musl, AProgramThatUsesNoneOfWeftIsUnharmed) {
  output_of(prepared(R"sh(
    musl-gcc $here/probe.c -o dynamic; musl-gcc -static $here/probe.c -o static
    musl-gcc -shared -fPIC -idirafter /usr/include $here/tiny_driver.c -o libtiny.so
    musl-gcc -idirafter /usr/include -DBY_DLSYM $here/client.c -o client)sh"));
  // Its loader passes over a path with $PLATFORM. On Arm, and by hand, it gets the file itself.
  for (const std::string preload :
       {"", "LD_PRELOAD=${LD_PRELOAD:+$lib/weft/preload/libweft-native.so} "}) {
    EXPECT_TRUE(contains(record_unharmed(preload + "./dynamic"), "clFinish:0000"));
    EXPECT_TRUE(contains(record_unharmed(preload + "./static"), "libweft:0"));
    EXPECT_EQ(record_unharmed(preload + "./client ./libtiny.so"), "value 3, queue flags 0");
  }
}

TEST_F(Musl, AProgramThatBuildsTheSdkIsRecorded) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(user C)
    add_subdirectory()" WEFT_SOURCE_DIR R"( weft)
    add_executable(tour )" WEFT_SOURCE_DIR R"(/tests/programs/tour.c)
    target_link_libraries(tour PRIVATE weft::weft))");
  // Debian's wrapper has neither the kernel's headers nor those of C++.
  output_of(prepared(R"sh(
    triplet=$(cc -print-multiarch) cxx=c++/$(cc -dumpversion)
    mkdir kernel; ln -s /usr/include/{linux,asm-generic,$triplet/asm} kernel
    export CC=musl-gcc CXX=musl-gcc CXXFLAGS="-idirafter $PWD/kernel -isystem /usr/include/$cxx"
    CXXFLAGS+=" -isystem /usr/include/$triplet/$cxx '-D__GLIBC_PREREQ(major,minor)=0'"
    cmake -G Ninja -B build -DWEFT_WERROR=ON; ninja -C build -j 2
    mkdir static
    musl-gcc -static -I $root/include $root/tests/programs/tour.c build/weft/lib*/libweft.a -o static/tour
    readelf -l build/tour | grep -q ld-musl)sh"));
  for (const char* program : {"build/tour", "static/tour"}) {
    record_unharmed(program);
    expect_tour("trace.weft");
  }
}

}  // namespace
}  // namespace weft::test
