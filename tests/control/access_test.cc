// Who can use a server, and for which files.
#include "control/control_test.h"

namespace weft::test {
namespace {

using Access = ControlTest;

TEST_F(Access, EveryCallNeedsTheToken) {
  write_config("config", R"("sink": "pcie")");
  write("wrong", "0123456789abcdef0123456789abcdef\r\n");
  EXPECT_EQ(
      serving(R"sh(
    start_board dev 64 1; serve --device dev; stat -c %a token out
    { for command in configure start stop read status list logs download; do
        refusal -c config --token-file wrong $command
      done | uniq -c
      WEFT_TOKEN_FILE=none refusal status
    } | sed "s/:$port/:PORT/")sh"),
      "640\n750\n"
      "      8 1 weft: the server at 127.0.0.1:PORT refuses the token; name its token with "
      "--token-file, as a user who may read that\n"
      "1 weft: the server at 127.0.0.1:PORT needs a token; name its token with --token-file, as "
      "a user who may read that");
}

TEST_F(Access, ATokenThatOthersCanReadIsRefused) {
  write("token", "0123456789abcdef0123456789abcdef");
  EXPECT_TRUE(contains(
      run("chmod 644 token; weft serve --device dev -p 0 --token-file token --output-dir out").err,
      "other users can read or change token"));
}

TEST_F(Access, ByDefaultItListensOnLoopbackAloneAtTheVendorsPort) {
  WEFT_REQUIRE(run("unshare --net true").status == 0, "no network namespaces");
  write("script", R"sh(
    ip link set lo up; export WEFT_TOKEN_FILE=token
    weft ctl status 2>&1
    weft serve --device dev --output-dir out 2>log & await 'grep -qs listening log'
    ss -Hltn | awk '{ print $4 }' | sed 's/\[::ffff:\(.*\)\]/\1/'
    weft serve --device dev --output-dir out 2>&1
    weft ctl status | grep -c QID; kill $!; wait)sh");
  EXPECT_EQ(output_of("unshare --net bash script"),
            "weft: no server answers at 127.0.0.1:62472; start one with weft serve\n"
            "127.0.0.1:62472\n"
            "weft: cannot listen on 127.0.0.1:62472: it is taken, or is not an address of this "
            "machine\n1");
}

TEST_F(Access, AnyOtherAddressNeedsTls) {
  WEFT_REQUIRE(run("unshare --net true").status == 0, "no network namespaces");
  write("script", R"sh(
    ip link set lo up; ip address add 192.0.2.1 dev lo; export WEFT_TOKEN_FILE=token
    for name in ours other; do
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=board \
        -addext subjectAltName=IP:192.0.2.1,DNS:localhost -keyout $name.key -out $name.pem 2>/dev/null
    done
    weft serve --device dev --output-dir out -H 0.0.0.0 2>&1
    weft serve --device dev --output-dir out -H 0.0.0.0 --tls-cert ours.pem --tls-key ours.key 2>log &
    await 'grep -qs listening log'
    weft ctl -H 192.0.2.1 --tls-ca ours.pem status 2>&1
    weft ctl -H 192.0.2.1 --tls-ca other.pem --token-file token status 2>&1 | cut -d : -f 1-3
    weft ctl status 2>&1
    weft ctl -H 192.0.2.1 --tls-ca ours.pem --token-file token status | grep -c QID
    weft ctl --tls-ca ours.pem status | grep -c QID; kill $!; wait)sh");
  EXPECT_EQ(output_of("unshare --net bash script"),
            "weft: 0.0.0.0 is not loopback, and so needs TLS; give --tls-cert and --tls-key\n"
            "weft: 192.0.2.1 is not loopback; give a copy of its token with --token-file\n"
            "weft: cannot reach a server at 192.0.2.1:62472 with TLS\n"
            "weft: cannot reach a server at 127.0.0.1:62472: if it has TLS, give --tls-ca; -v "
            "tells more\n1\n1");
}

TEST_F(Access, NoRequestLeadsOutOfTheOutputFolder) {
  const std::string said = serving(R"sh(
    serve --device dev --device dev; echo secret >trace_OverPcie_1; mkdir -p out/QID_0/trace_OverPcie_3
    ln -s ../../trace_OverPcie_1 out/QID_0/trace_OverPcie_2; ln -s .. out/QID_1
    for name in ../../token $PWD/token trace_OverPcie_3/../../../token trace_OverPcie_2 trace_OverPcie_3; do
      refusal download -o got $name
    done
    refusal download -q 1 -o got trace_OverPcie_1; [ ! -e got ])sh");
  EXPECT_EQ(
      output_of("grep -oE 'is not the name of a trace|has no trace' <<'EOF' | uniq -c | xargs\n" +
                said + "\nEOF"),
      "3 is not the name of a trace 3 has no trace");
}

TEST_F(Access, OtherCommandsDoNotLoadGrpc) {
  EXPECT_EQ(output_of("ldd $(which weft) | sed -En '/grpc|protobuf/p'"), "");
}

}  // namespace
}  // namespace weft::test
