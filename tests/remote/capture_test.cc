// weft remote, against both ssh servers.
#include "remote/remote_test.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

class Board : public RemoteTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override { WEFT_REQUIRE_BOARD(); }

  std::string on_board(const std::string& script) const {
    return networked(std::string("start_board ") + GetParam() + "\n" + script +
                     "\nawait_clean_board");
  }

  /// What the program has done by then has had time to arrive.
  static constexpr const char* kUnderWay = R"sh(
    echo before >switch
    "${remote[@]}" --sources sched --set switch=during --flush-period 20ms --link-timeout 2s -- \
      $steps frames:50 sleep:300 touch:going until:never 2>err & client=$!
    arrived() { weft query trace.weft.partial --csv -e 'select count(*) > 50 from frame' | tail -1; }
    await '[[ -e going && $(arrived 2>/dev/null) = 1 ]]'
    grep -qx during switch; recorder=$(board_recorder)
    instances() {
      unshare --mount sh -c 'mount -t tracefs tracefs board/tracefs; ls board/tracefs/instances' |
        { grep -c ^weft-$recorder- || true; }
    }
    [[ $(instances) = 1 ]]
  )sh";
  static constexpr const char* kAfterwards = R"sh(
    status=0; wait $client || status=$?; await_clean_board
    echo $status $(<switch) $(instances))sh";

  void expect_first_frames(const std::string& trace) const {
    EXPECT_EQ(query("select min(number), count(*) >= 50 from frame where dur is not null", trace),
              "0,1");
  }
};

INSTANTIATE_TEST_SUITE_P(Over, Board, testing::Values("openssh", "dropbear"),
                         [](const auto& server) { return std::string(server.param); });

TEST_P(Board, RecordsOverOneConnectionAndUploadsOnlyOnce) {
  EXPECT_EQ(on_board(R"sh(
    kit() { find /proc/$board/root/run/weft-agent-root -type f -printf '%i %T@\n'; }
    remote -- $tour 2>err; first=$(kit); remote -o again.pftrace -- $tour 2>/dev/null
    [[ $(kit) = "$first" && $(kit | wc -l) -gt 3 ]]; ls -A home
    grep -cE 'Accepted publickey|Pubkey auth succeeded' server.log)sh"),
            ".ssh\n2");
  expect_tour("trace.weft");
  EXPECT_EQ(query("select count(*) from frame", "again.pftrace"),
            query("select count(*) from frame"));
  EXPECT_TRUE(contains(read("err"), "weft: wrote trace.weft ("));
  EXPECT_TRUE(contains(read("err"), "Costliest slices"));
  EXPECT_TRUE(contains(read("err"), "next: weft summary trace.weft"));
}

TEST_P(Board, WordsPathsAndStreamsArriveUnchanged) {
  EXPECT_EQ(on_board(R"sh(
    folder='a "b" $HOME `c`'\''d'; mkdir "$folder"; head -c 3000000 /dev/urandom >input
    remote --workdir "$PWD/$folder" --agent-dir "$PWD/$folder" -- sh -c 'basename "$PWD"; printf "[%s]" "$@"; echo oops >&2; exit 7' \
      - '' 'x  y' '$(id)' "'" '*' --help $'\n\xff' >out 2>err || echo $?
    printf '%s\n[][x  y][$(id)]['\''][*][--help][\n\xff]' "$folder" | cmp - out; grep -x oops err
    remote -- cat <input 2>/dev/null | cmp - input
    remote -o piped.weft -- sh -c "$steps frames:3; trap '' PIPE; while echo y; do :; done" 2>&1 | head -1 || true)sh"),
            "7\noops\ny");
  EXPECT_EQ(query("select count(*) from frame", "piped.weft"), "3");
}

TEST_P(Board, OutputIsLiveEvenFromStdioOnATerminal) {
  write("chatty.c",
        "#include <stdio.h>\n#include <unistd.h>\n"
        "int main(void) { puts(\"first\"); while (access(\"seen\", F_OK)) usleep(1000); }");
  on_board(R"sh(cc chatty.c -o chatty
    script -qfec "$(printf '%q ' "${remote[@]}") -- ./chatty" log >/dev/null & await 'grep -qs first log'
    touch seen; wait $!)sh");
}

TEST_P(Board, CtrlCLeavesAWholeTraceAndNothingElse) {
  // To ssh too, as a terminal sends it.
  EXPECT_EQ(on_board(std::string("set -m\n") + kUnderWay + "kill -INT -- -$client" + kAfterwards),
            "130 before 0");
  expect_first_frames("trace.weft");
  EXPECT_EQ(query("select count(*) > 0, (select count(*) from loss) from sched"), "1,0");
}

TEST_P(Board, ALinkThatFallsSilentLeavesWhatHadArrived) {
  EXPECT_EQ(on_board(std::string(kUnderWay) + "ip link set lo down" + kAfterwards), "125 before 0");
  expect_first_frames("trace.weft");
  EXPECT_EQ(output_of("grep -v 'uploading the agent' err"),
            "weft: lost the link to root@board: nothing has come for 2.00 s; what had arrived is "
            "in trace.weft");
}

TEST_P(Board, ALinkThatBreaksReplacesNoTrace) {
  write("trace.weft", "precious");
  EXPECT_EQ(on_board(std::string(kUnderWay) + "pkill -KILL -P $client" + kAfterwards),
            "125 before 0");
  EXPECT_EQ(read("trace.weft"), "precious");
  expect_first_frames("trace-recovered.weft");
  EXPECT_TRUE(contains(read("err"),
                       "lost the link to root@board; what had arrived is in trace-recovered.weft"));
}

TEST_P(Board, AKilledClientLeavesNothingThere) {
  // On another clock than the board's, as any workstation is.
  EXPECT_EQ(on_board(std::string("remote=(unshare --time --boottime 100000 \"${remote[@]}\")\n") +
                     kUnderWay + "kill -KILL $client" + kAfterwards + "; weft recover >/dev/null"),
            "137 before 0");
  expect_first_frames("trace-recovered.weft");
  EXPECT_EQ(
      query("select max(dur) < 100e9, (select group_concat(distinct reason) from loss) from frame",
            "trace-recovered.weft"),
      "1,cut");
}

TEST_P(Board, AKilledRecorderIsCleanedUpAfter) {
  EXPECT_EQ(on_board(std::string(kUnderWay) + "kill -KILL $recorder" + kAfterwards),
            "125 before 0");
  expect_first_frames("trace.weft");
}

TEST_P(Board, AStubbornCommandIsEndedAndABystanderIsNot) {
  EXPECT_EQ(on_board(R"sh(
    on_board 'exec sleep 999' & await 'board_processes | grep -q sleep'
    "${remote[@]}" -- sh -c 'trap "" TERM INT HUP; touch going; tail -f /dev/null' 2>/dev/null & await '[[ -e going ]]'
    kill -KILL $!; await '[[ $(board_processes | wc -l) = 1 ]]'
    read -r pid name < <(board_processes); kill $pid; echo $name)sh"),
            "sleep");
}

TEST_P(Board, ACommandInAGroupOfItsOwnGetsSignalsAndAKilledSessionTakesItAlong) {
  EXPECT_EQ(on_board(R"sh(
    "${remote[@]}" -- setsid $steps touch:going idle:never 2>/dev/null & await '[[ -e going ]]'
    kill $!; wait $! || echo $?; await_clean_board
    "${remote[@]}" -- $steps touch:again idle:never 2>/dev/null & await '[[ -e again ]]'
    kill -KILL $(board_session); wait $! || echo $?)sh"),
            "143\n125");
}

TEST_P(Board, AShortenedAgentAndAnOldKitAreReplaced) {
  on_board(R"sh(
    remote -- true 2>/dev/null; kits=/proc/$board/root/run/weft-agent-root
    truncate -s 1000 $kits/*/bin/weft-agent; remote -- true 2>/dev/null
    mv $kits/kit-* $kits/kit-old; size=$(($(du -sk $kits | cut -f 1) * 3 / 2))
    nsenter --mount=/proc/$board/ns/mnt mount -o remount,size=${size}k /run
    remote --agent-dir /run -- true 2>/dev/null; [[ ! -e $kits/kit-old ]])sh");
}

TEST_P(Board, ACrashIsRecordedWithItsSnapshot) {
  EXPECT_EQ(on_board("refusal remote --trigger crash -- $steps frames:5 signal:9 | sed -n 1p"),
            "137 weft: kept trace-001.weft: " WEFT_BINARY_DIR "/tests/steps crashed: Killed");
  EXPECT_EQ(query("select count(*) from frame"), "5");
  EXPECT_EQ(query("select count(*) from frame", "trace-001.weft"), "5");
}

TEST_P(Board, PartsCopiesAndSignalsWorkAsInRecord) {
  EXPECT_EQ(on_board(R"sh(
    echo mine | tee a-003.weft b-001.weft >/dev/null; remote -o a.weft --max-size 1M -- $steps frames:1 2>/dev/null
    remote -o a.weft -- $steps frames:2 snapshot frames:3 rotate frames:4 2>/dev/null
    remote -o b.weft --max-size 64K --keep 3 -- $steps frames:60000 2>err; cat b-001.weft; rm b-001.weft; ls b*.weft | wc -l
    "${remote[@]}" -o c.weft --trigger signal --after 1ms -- $steps frames:6 touch:going idle:c-001.weft 2>/dev/null &
    await '[[ -e going ]]'; kill -USR1 $!; wait $!)sh"),
            "2\n4\nmine\n3");
  EXPECT_EQ(query("select count(*) from frame", "a-001.weft"), "1");
  EXPECT_EQ(query("select count(*) from frame", "a-002.weft"), "2");
  EXPECT_EQ(query("select count(*) from frame", "a-004.weft"), "5");
  EXPECT_EQ(query("select count(*) from frame", "a-004.weft a.weft"), "9");
  EXPECT_EQ(query("select max(number), min(number) > 0 from frame", "b*.weft"), "59999,1");
  EXPECT_TRUE(contains(read("err"), "2 earlier parts: "));
  EXPECT_EQ(query("select count(*) from frame", "c-001.weft"), "6");
}

TEST_P(Board, TheSystemsEventsArriveInPrivateFiles) {
  EXPECT_EQ(on_board(R"sh(
    umask 022
    remote -o a.weft --sources memory -- $steps snapshot rotate &>/dev/null
    remote -o b.weft --sources none --duration 10ms &>/dev/null
    remote -o c.weft --sources none -- $steps frames:1 &>/dev/null
    stat -c %a a-001.weft a-002.weft a.weft b.weft c.weft | xargs)sh"),
            "600 600 600 600 644");
}

TEST_P(Board, WithNoCommandItRecordsTheWholeSystem) {
  on_board(R"sh(
    on_board "cd $PWD; WEFT_SYSTEM=1 $steps touch:going until:enough" & await '[[ -e going ]]'
    remote --backend system --duration 500ms 2>/dev/null; touch enough; wait $!
    remote -o alone.weft --backend in_process -- $steps frames:1 2>/dev/null)sh");
  EXPECT_EQ(query("select count(*) > 10 from frame"), "1");
  EXPECT_EQ(query("select count(*) from frame union all select count(*) from sched", "alone.weft"),
            "1\n0");
}

TEST_P(Board, AConfigGoesAlongWithWhatItNames) {
  WEFT_REQUIRE_SHARED_DATA();
  on_board("unset WEFT_OPTIONS; remote -c " + shared_data("ucp/ucp_in_process.json") +
           " --workdir / -- $steps frames:3 2>/dev/null; remote --backend system -- $steps "
           "frames:3:1000 2>/dev/null");
  EXPECT_EQ(query("select count(*) from frame union all select count(*) from sched", "ucp.pftrace"),
            "3\n0");
  EXPECT_EQ(query("select count(*) > 0, (select count(*) from interrupt) from sched"), "1,0");
}

TEST_P(Board, EachFailureGetsOneLineAndReplacesNothing) {
  write("trace.weft", "precious");
  EXPECT_EQ(
      on_board(R"sh(
    there() { nsenter --mount=/proc/$board/ns/mnt "$@"; }
    refusal remote --ssh-option Port=1 -- true
    refusal remote --ssh-option '-J board:2' -- true
    ssh-keygen -q -t ed25519 -N '' -f other; sed "s|/key|/other|" ssh_config >stranger
    refusal weft remote board --ssh-option '-F stranger' -- true
    refusal remote --workdir /nowhere -- true
    refusal remote -- nothing
    mkdir small dead; there mount -t tmpfs -o size=1m tmpfs $PWD/small; there mount -t tmpfs -o noexec tmpfs $PWD/dead
    for folder in small dead; do
      refusal remote --agent-dir $PWD/$folder -- true | sed "s|agent's .*$PWD/|agent: |"
    done
    refusal remote -o /dev/full -- $tour | cut -d ';' -f 1
    refusal remote -o /dev/full | grep -o 'No space left'
    rm board/bin/uname
    for machine in mips armv7l; do
      echo "echo $machine" >board/bin/uname; chmod +x board/bin/uname
      WEFT_BOARDS=none refusal remote -- true
    done)sh"),
      "125 weft: cannot reach root@board: connect to host 127.0.0.1 port 1: Connection refused\n"
      "125 weft: cannot reach root@board: connect to host 127.0.0.1 port 2: Connection refused\n"
      "125 weft: root@board refuses your key or password; add the key with ssh-copy-id, or name "
      "another user as USER@HOST\n"
      "125 weft: --workdir: cannot enter /nowhere on the board: No such file or directory\n"
      "127 weft: cannot run nothing: no such command\n"
      "125 weft: root@board has no place for the agent: small is full; make room, or name a folder "
      "with --agent-dir\n"
      "125 weft: root@board has no place for the agent: dead allows no programs; make room, or "
      "name a folder with --agent-dir\n"
      "125 weft: cannot write /dev/full: No space left on device\n"
      "No space left\n"
      "125 weft: the board's architecture is \"mips\"; Weft has agents for aarch64, armv7 and "
      "x86_64\n"
      "125 weft: the board is armv7, and none has no agent for that; build one with ./dev board "
      "armv7");
  EXPECT_EQ(read("trace.weft"), "precious");
  EXPECT_EQ(output_of("echo trace*"), "trace.weft");
}

TEST_P(Board, TheAgentGoesWhereProgramsMayRun) {
  EXPECT_EQ(on_board(R"sh(
    nsenter --mount=/proc/$board/ns/mnt mount -o remount,noexec /run
    remote -- sh -c 'readlink /proc/$PPID/exe' 2>/dev/null | cut -d / -f 1-3 )sh"),
            "/dev/shm");
}

TEST_P(Board, AnAdapterThatItsLibcCannotLoadIsLeftOut) {
  const std::string said = on_board(R"sh(
    kit=kits/$(uname -m); mkdir -p $kit/{bin,lib/weft}; root=$(dirname $(which weft))/..
    cp $root/bin/weft-agent $kit/bin; cp $root/lib/libweft.so.0 $kit/lib
    sed 's/GLIBC_2\.[1-9][0-9]/GLIBC_9.14/g' $root/lib/weft/libweft-opencl.so >$kit/lib/weft/libweft-opencl.so
    remote -- sh -c 'echo ${OPENCL_LAYERS##*/}' 2>/dev/null
    WEFT_BOARDS=kits remote -- sh -c 'echo none$OPENCL_LAYERS' 2>err)sh");
  EXPECT_EQ(said, "libweft-opencl.so\nnone");
  EXPECT_TRUE(contains(
      read("err"), "the board's libc cannot load the adapters (it lacks version `GLIBC_9.14')"));
}

using Remote = RemoteTest;

TEST_F(Remote, TheUserIsRootUnlessOneIsNamed) {
  WEFT_REQUIRE_BOARD();
  write("plain", "Host *\n  HostName 127.0.0.1\n");
  write("named", "Host board\n  User nobody\nHost *\n  HostName 127.0.0.1\n");
  EXPECT_EQ(networked(R"sh(
    cp $(which weft) .; chmod 777 . ..
    user() { setpriv --reuid nobody --regid nogroup --clear-groups ./weft remote "$@" -- true 2>&1 | cut -d ' ' -f 4 || true; }
    user board --ssh-option '-F plain'; user board --ssh-option '-F named'; user other --ssh-option '-F named'
    user nobody@board --ssh-option '-F plain'; user board --ssh-option '-F plain' --ssh-option User=pi)sh"),
            "root@board:\nnobody@board:\nroot@other:\nnobody@board:\npi@board:");
}

TEST_F(Remote, BadUsageNeverReachesSsh) {
  write("ssh", "#!/bin/sh\ntouch called");
  const auto refusal = [&](const std::string& words) {
    const Outcome outcome = run("chmod +x ssh; PATH=$PWD:$PATH weft remote " + words);
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_EQ(read("called"), "(missing)") << words;
    return outcome.err;
  };
  refusal("-oProxyCommand=x -- true");
  EXPECT_TRUE(contains(refusal("me@-oProxyCommand=x -- true"), "is no host"));
  EXPECT_TRUE(contains(refusal("board:22 -- true"), "give a port as --ssh-option Port=N"));
  EXPECT_TRUE(contains(refusal("board ./app"), "put -- before the command"));
  EXPECT_TRUE(contains(refusal("board --mode circle -- true"), "use stream, ring or fill"));
  EXPECT_TRUE(contains(refusal("board -c missing.cfg -- true"), "cannot read missing.cfg"));
  EXPECT_TRUE(contains(refusal("board --bpu -- true"), "--bpu needs --engine tracebox"));
  EXPECT_TRUE(contains(refusal("board --engine tracebox --bpu --backend in_process -- true"),
                       "needs the system backend"));
  EXPECT_TRUE(contains(refusal("board --engine tracebox --mode ring -- true"),
                       "--mode is not for tracebox"));
  EXPECT_TRUE(
      contains(refusal("board --engine tracebox -o x.weft -- true"), "names no format for that"));
}

// libweft heeds the vendor's variables, and so stands in for its runtime.
TEST_F(Remote, InProcessTraceboxOutlastsItsConfigsDuration) {
  WEFT_REQUIRE_BOARD();
  write("in.cfg",
        "duration_ms: 50, output_path: \"elsewhere\"\nbuffers { size_kb: 1024 }\n"
        "data_sources { config { name: \"track_event\" } }");
  write("in.json", R"({"backend": "in_process", "trace_config": "in.cfg"})");
  EXPECT_EQ(networked(R"sh(
    start_board dropbear; app=(env WEFT_AGENT=$(which weft-agent) $steps frames:30:10000)
    remote --engine tracebox -c in.json --workdir / -- "${app[@]}" 2>/dev/null
    remote --engine tracebox --backend in_process -o made.json -- "${app[@]}" 2>/dev/null
    refusal remote --engine tracebox --backend in_process -- true
    refusal remote --engine tracebox -- true; await_clean_board)sh"),
            "125 weft: true wrote no trace: it does not use Horizon's runtime, or a script hid the "
            "HB_UCP_ variables from it\n"
            "125 weft: cannot run tracebox: No such file or directory; say where it is on the "
            "board, with --tracebox PATH");
  EXPECT_EQ(query("select count(*) from frame", "ucp.pftrace"), "30");
  EXPECT_EQ(query("select count(*) from slice where name = 'work'", "made.json"), "30");
}

}  // namespace
}  // namespace weft::test
