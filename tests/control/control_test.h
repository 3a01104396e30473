#pragma once

#include <string>

#include "device/device_test.h"

namespace weft::test {

/// Its scripts also have these:
///   serve OPTION...: starts a server on a free port, with its pid in $server and traces in out/
///   ctl ARG...: weft ctl, for that server
///   refusal ARG...: the status and message of a ctl that fails
class ControlTest : public DeviceTest {
 protected:
  std::string serving(const std::string& script) const {
    return play(R"sh(
      export WEFT_TOKEN_FILE=$PWD/token
      serve() {
        rm -f serve.log
        weft serve --output-dir out -p 0 "$@" 2>serve.log & server=$!
        await 'grep -qs listening serve.log'
        port=$(sed -n 's/.*listening on .*://p' serve.log)
      }
      ctl() { weft ctl -p $port "$@"; }
      refusal() { local status=0; ctl "$@" 2>refusal || status=$?; echo "$status $(<refusal)"; }
    )sh" + script);
  }

  /// `components` each end in a comma.
  void write_config(const std::string& name, const std::string& sink,
                    const std::string& components = "") const {
    write(name, "[" + components + R"({"component": "sink", )" + sink + "}]");
  }
};

}  // namespace weft::test
