// Weft outside its checkout: the packages, other people's builds, the man page and completion.
#include <fmt/core.h>

#include "manual/pages.h"
#include "support/tour.h"

namespace weft::test {
namespace {

#define TOUR_SOURCE WEFT_SOURCE_DIR "/tests/programs/tour.c"

class Installed : public TourTest {
 protected:
  /// What bash offers for the last word of `line`.
  std::string completions(const std::string& line) const {
    return output_of(fmt::format("source " WEFT_SOURCE_DIR "/packaging/completion.bash\n"
                                 "COMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                                 "_weft weft \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"\n"
                                 "echo \"${{COMPREPLY[*]}}\"",
                                 line));
  }

  void write_project(const std::string& finding) const {
    write("CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.16)
      project(user C)
      add_executable(app {0})
      {1}
      add_executable(tour {0})
      target_link_libraries(tour PRIVATE weft::weft_static)
      set_target_properties(app PROPERTIES OUTPUT_NAME tour RUNTIME_OUTPUT_DIRECTORY shared))",
                                        TOUR_SOURCE, finding));
  }
};

TEST_F(Installed, BashCompletesCommandsOptionsAndValues) {
  EXPECT_EQ(completions("weft re"), "record remote recover");
  EXPECT_EQ(completions("weft record --st"), "--stacks --start-on --stop-on");
  EXPECT_EQ(completions("weft record --mode ''"), "stream ring fill");
  EXPECT_EQ(completions("weft convert -m th"), "thread");
  EXPECT_EQ(completions("weft ctl -v st"), "start stop status");
  for (const char* files : {"weft record -o ''", "weft explain ''", "weft ctl -c ''",
                            "weft record -- ./app --st", "weft nonsense -"}) {
    EXPECT_EQ(completions(files), "") << files;
  }
}

TEST_F(Installed, TheAgentSpeaksOfItselfAndOfWhatItCanDo) {
  EXPECT_TRUE(contains(output_of("weft-agent convert --help"),
                       "weft-agent convert trace.weft -o trace.pftrace"));
  for (const std::string mistake : {"record --colour", "list --colour", "nonsense"})
    EXPECT_TRUE(contains(run("weft-agent " + mistake).err, "see weft-agent "));
}

TEST_F(Installed, EveryCommandHasAnExampleAndASectionInTheManPage) {
  output_of(R"sh(
    MANWIDTH=200 man --warnings -l )sh" WEFT_BINARY_DIR R"sh(/packaging/weft.1 >page 2>warnings
    commands=$(sed -n 's/^weft \(.*\) --help$/\1/p' )sh" WEFT_SOURCE_DIR
            R"sh(/tests/data/surface.txt)
    [[ $(wc -w <<<$commands) -ge 13 ]]
    for command in $commands; do
      example=$(weft $command --help | sed -n '/^Example:/{n;s/^ *//p}')
      [[ $example = "weft $command"* ]]
      grep -qF "$example" page
    done)sh");
  EXPECT_EQ(read("warnings"), "");
  EXPECT_TRUE(contains(read("page"), "--trigger EVENT"));
  EXPECT_TRUE(contains(read("page"), "Weft " + output_of("weft --version").substr(5)));
  // Each variable that the code reads.
  EXPECT_EQ(output_of("grep -rhoE '\"WEFT_[A-Z_]+' " WEFT_SOURCE_DIR "/src --include '*.cc' "
                      "--include '*.h' | tr -d '\"' | sort -u | while read name; do "
                      "grep -qw $name page || echo $name; done"),
            "");
}

// A sanitized library needs its runtime.
#ifndef __SANITIZE_ADDRESS__
TEST_F(Installed, ThePackageWorksWhereverItIsUnpacked) {
  output_of(WEFT_SOURCE_DIR "/packaging/make-packages " WEFT_BINARY_DIR " .; dpkg -x weft_*.deb .");
  EXPECT_TRUE(contains(output_of("dpkg -f weft_*.deb Depends"), "libsqlite3-0"));
  const auto installed = [&](const std::string& script) {
    return output_of("PATH=$PWD/usr/bin:/usr/bin:/bin\n" + script);
  };

  write_project(blocks("docs/install.md", "cmake").at(0));
  installed(
      "export PKG_CONFIG_PATH=$PWD/usr/lib/pkgconfig\n"
      "cc -static " TOUR_SOURCE
      " $(pkg-config --static --cflags --libs weft) -o tour\n"
      "cmake -G Ninja -B build -DCMAKE_PREFIX_PATH=$PWD/usr && cmake --build build");
  for (const char* recording :
       {"weft record -- ./tour", "weft record -- build/tour", "weft record -- build/shared/tour",
        "PATH= WEFT_OUTPUT=trace.weft build/shared/tour"}) {
    installed(fmt::format("rm -f trace.weft; {}", recording));
    expect_tour("trace.weft");
  }
  EXPECT_TRUE(contains(installed("weft explain trace.weft"), "missed the 1.00 us deadline"));
  EXPECT_TRUE(contains(installed("weft convert trace.weft -o t.html; head -c 99 t.html"), "html"));
  EXPECT_TRUE(contains(installed("weft ctl --help"), "--qid"));
  EXPECT_EQ(installed("weft record -- printenv OPENCL_LAYERS"),
            path("usr/lib/weft/libweft-opencl.so"));
  installed("weft record -- " WEFT_BINARY_DIR "/bin/infer --frame-count 2");
  EXPECT_EQ(query("select count(*) > 0 from task"), "1");
}

TEST_F(Installed, FetchContentNeedsNoOtherLibrary) {
  const std::vector<std::string> shown = blocks("docs/install.md", "cmake");
  write_project(shown.at(1) + shown.at(0).substr(shown.at(0).find('\n')));
  // Of the files as they are now, committed or not.
  output_of("git init -qb main weft; cd weft; cp -r " WEFT_SOURCE_DIR
            "/{CMakeLists.txt,cmake,include,src} .\n"
            "git add .; git -c user.name=test -c user.email=test@invalid commit -qm all");
  // With nowhere to look, any search for a package, library or header would fail.
  output_of(
      "cmake -G Ninja -B build -DCMAKE_FIND_ROOT_PATH=$PWD/nothing "
      "-DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY "
      "-DWEFT_REPOSITORY=file://$PWD/weft -DWEFT_COMMIT=main\n"
      "cmake --build build -j 2 --target app; weft record -- build/shared/tour");
  expect_tour("trace.weft");
}
#endif

// As `./dev demo` has it on a new machine.
TEST_F(Installed, TheTestsAreConfiguredWithoutACrossCompiler) {
  output_of("cmake -G Ninja -S " WEFT_SOURCE_DIR " -B b -DWEFT_BUILD_TESTS=ON -DAARCH64_GCC=OFF");
  EXPECT_TRUE(contains(output_of("! ninja -C b weft_npu"), "needs aarch64-linux-gnu-gcc"));
}

}  // namespace
}  // namespace weft::test
