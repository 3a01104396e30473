// --symbols, on a stripped program and its unstripped copy.
#include <fmt/core.h>

#include <sstream>

#include "import/load.h"
#include "stack_files/stack_files.h"
#include "trace/query/callsites.h"

namespace weft::test {
namespace {

class SymbolFolders : public StackFiles {
 protected:
  /// Makes built/app, and a stripped ./app. `tools` is the prefix of a cross compiler's.
  void build(const std::string& tools = "") {
    tools_ = tools;
    output_of(fmt::format("mkdir built; {0}gcc -O2 -g -Wl,--build-id " WEFT_SOURCE_DIR
                          "/tests/stack_files/inlining.c -o built/app; {0}strip built/app -o app",
                          tools));
    build_id_ = output_of("readelf -n app | sed -n 's/.*Build ID: //p'");
    write_log(sample_each_instruction());
  }

  /// Of plan, as called from main. The recorder had started the program.
  std::string sample_each_instruction() const {
    const auto addresses_in = [&](std::string_view function) {
      return output_of(fmt::format(
          "{}objdump --disassemble={} built/app | sed -n 's/^ *\\([0-9a-f]*\\):\\t.*\\t.*/\\1/p'",
          tools_, function));
    };
    std::string lines = fmt::format(
        "process id=app/7 parent_upid=weft/6\nmetadata name=tracer value=1 upid=weft/6\n"
        "binary id=app/0 path=\"/board/app\" build_id={}\ncallsite id=/0 binary_id=app/0 "
        "address={}\n",
        build_id_, std::stoll(addresses_in("main"), nullptr, 16));
    std::istringstream addresses(addresses_in("plan"));
    for (int64_t address = 0; addresses >> std::hex >> address;) {
      lines += fmt::format(
          "callsite id=/{0} parent_id=/0 binary_id=app/0 address={0}\n"
          "stack_sample utid=app/7/app/7 callsite_id=/{0}\n",
          address);
    }
    return lines;
  }

  /// Each address of the program has the calls and lines that addr2line gives.
  void expect_as_addr2line(const std::string& input) const {
    const std::string ours = query(R"(
        select distinct printf('0x%x', address), function, file || ':' || line
        from callsite join binary on binary.id = binary_id where path glob '*/app' and file glob '*inlining.c')",
                                   input);
    write("ours", ours + "\n");
    write("addresses", query("select distinct printf('0x%x', address) from callsite "
                             "join binary on binary.id = binary_id where path glob '*/app'",
                             input) +
                           "\n");
    output_of(tools_ + R"(addr2line -afi -e built/app < addresses | awk '
        /^0x/ { sub(/^0x0*/, "0x"); address = $0; next }
        { name = $0; getline; if ($1 ~ /inlining.c/) print address "," name "," $1 }' |
        sort > theirs; sort ours | diff - theirs)");
    EXPECT_TRUE(contains(query("select format_stack(callsite_id) from stack_sample", input),
                         "mix ← stir ← plan ← main"));
    EXPECT_EQ(query("select distinct function from callsite where inlined and file glob "
                    "'*inlining.c' order by 1",
                    input),
              "mix\nstir");
  }

  std::string complaints(const std::string& input) const {
    return run("weft query " + input + " -e ''").err;
  }
  std::string named_callsites(const std::string& input) const {
    return query("select count(function) from callsite", input);
  }

  std::string tools_;
  std::string build_id_;
};

TEST_F(SymbolFolders, GiveTheNamesInlinedCallsAndLinesOfAddr2line) {
  build();
  expect_as_addr2line("log.txt --symbols built");
  EXPECT_EQ(complaints("log.txt --symbols built"), "");
}

TEST_F(SymbolFolders, ServeABinaryOfAnotherProcessor) {
  WEFT_REQUIRE(run("which aarch64-linux-gnu-gcc").status == 0, "needs gcc-aarch64-linux-gnu");
  build("aarch64-linux-gnu-");
  expect_as_addr2line("log.txt --symbols built");
}

TEST_F(SymbolFolders, ServeARecording) {
  build();
  output_of("weft record --stacks 999 -- ./app");
  EXPECT_EQ(query("select count(*) from callsite where function = 'plan'"), "0");
  expect_as_addr2line("trace.weft --symbols built");
}

TEST_F(SymbolFolders, ServePerfettosTracesAndChangeNothingTheSecondTime) {
  build();
  output_of(
      "weft convert log.txt -o t.pftrace; weft convert t.pftrace --symbols built -o once.txt\n"
      "weft convert once.txt --symbols built -o twice.txt; cmp once.txt twice.txt");
  expect_as_addr2line("once.txt");
}

TEST_F(SymbolFolders, MayHaveAnyLayoutAndAnythingElse) {
  build();
  const std::string hashed = "root/usr/lib/debug/.build-id/" + build_id_.substr(0, 2);
  output_of(fmt::format(R"(
      mkdir -p {0} root/bin odd/a/b linked; cp app root/bin
      objcopy --only-keep-debug built/app {0}/{1}.debug
      install -m 644 built/app odd/a/b/renamed.v2; head -c 200 built/app > odd/a/cut
      mkfifo odd/app; ln -s .. odd/a/loop; ln -s / odd/host; ln -s gone odd/dangling
      ln -s /dev/zero odd/zero; ln -s itself odd/itself
      ln -s ../built/app linked/app; ln -s linked link)",
                        hashed, build_id_.substr(2)));
  for (const char* folder : {"root", "odd", "link", "built/app"}) {
    SCOPED_TRACE(folder);
    expect_as_addr2line(fmt::format("log.txt --symbols {}", folder));
    EXPECT_EQ(complaints(fmt::format("log.txt --symbols {}", folder)), "");
  }
}

TEST_F(SymbolFolders, TakeTheFileThatTellsMost) {
  build();
  output_of("mkdir names; strip --strip-debug built/app -o names/app");
  EXPECT_EQ(query("select distinct format_stack(callsite_id) from stack_sample",
                  "log.txt --symbols names"),
            "plan ← main");
  expect_as_addr2line("log.txt --symbols names --symbols built");
  expect_as_addr2line("log.txt --symbols built --symbols names");
}

TEST_F(SymbolFolders, NeverUseAnotherBuild) {
  build();
  output_of("mkdir other none; cc -O2 -g -Wl,--build-id=0x1234 " WEFT_SOURCE_DIR
            "/tests/stack_files/inlining.c -o other/app\n"
            "objcopy -R .note.gnu.build-id built/app none/app\n"
            "sed 's/ build_id=[0-9a-f]*//' log.txt > bare.txt");
  for (const char* input : {"log.txt --symbols other", "log.txt --symbols none",
                            "bare.txt --symbols none", "bare.txt --symbols built"}) {
    EXPECT_EQ(named_callsites(input), "0") << input;
    EXPECT_EQ(query("select name, value from stats", input), "symbols_mismatched,1") << input;
    EXPECT_EQ(std::ranges::count(complaints(input), '\n'), 1) << input;
  }
  EXPECT_EQ(
      complaints("log.txt --symbols other"),
      "weft: other/app gives no names, since it has build id 1234, and the app that ran has " +
          build_id_ + "; give --symbols the build that ran\n");
  EXPECT_TRUE(contains(complaints("bare.txt --symbols built"), "-Wl,--build-id"));
  // Beside the right one, it is of no interest.
  EXPECT_EQ(complaints("log.txt --symbols ."), "");
}

TEST_F(SymbolFolders, GetOneLineIfTheyGiveNothing) {
  build();
  output_of("mkdir empty stripped; cp app stripped");
  for (const auto& [input, words] :
       {std::pair{"log.txt --symbols nowhere", "cannot read --symbols nowhere: No such file"},
        {"log.txt --symbols empty --symbols built",
         "--symbols empty gives no names, since no file"},
        {"log.txt --symbols stripped", "its app is stripped"},
        {"planner.txt --from 90ms --symbols built", "no call stacks"}}) {
    EXPECT_TRUE(contains(complaints(input), words));
    EXPECT_EQ(std::ranges::count(complaints(input), '\n'), 1) << input;
  }
}

TEST_F(SymbolFolders, AreTakenByEveryCommandAndKeptInSuggestions) {
  build();
  output_of(R"(sed -i '$d' log.txt; mv built 'my build'
      for n in $(seq 10 30); do
        echo "weft 1.${n}0000000 frame id=cam/$n dur=$((n == 20 ? 9 : 1))000000 deadline_ns=5000000 ;"
      done >> log.txt; echo 'weft 2.000000000 end ;' >> log.txt
      for command in summary 'convert -o t.html' 'diff log.txt'; do
        weft $command log.txt --symbols 'my build'
      done)");
  const std::string advice = output_of("weft explain log.txt --symbols 'my build'");
  EXPECT_TRUE(contains(advice, "weft query log.txt --symbols 'my build' "));
  EXPECT_TRUE(contains(advice, "weft convert log.txt --symbols 'my build' --from"));
}

TEST_F(SymbolFolders, AreSuggestedOnlyForASubjectsOwnStrippedCode) {
  build();
  const auto advice_after = [&](const std::string& command) {
    output_of(command);
    return advise_on_names(load_trace(std::vector{path("t.txt")}));
  };
  EXPECT_EQ(advice_after("cp log.txt t.txt"),
            "app is stripped, so its functions have no names; add --symbols DIR, a folder with its "
            "unstripped copy or debug file");
  EXPECT_TRUE(
      contains(advice_after("sed 's/ build_id=[0-9a-f]*//' log.txt > t.txt"), "no build id"));
  EXPECT_EQ(advice_after("weft convert log.txt --symbols built -o t.txt"), "");
  EXPECT_EQ(advice_after("sed 's|/board/app|/usr/lib/libz.so.1|' log.txt > t.txt"), "");
  EXPECT_EQ(advice_after("grep -v tracer log.txt > t.txt"), "");
}

}  // namespace
}  // namespace weft::test
