#pragma once

#include <unistd.h>

#include <filesystem>

#include "support/tour.h"

#define WEFT_REQUIRE_BOARD()                                                                 \
  WEFT_REQUIRE(geteuid() == 0, "the board needs root");                                      \
  WEFT_REQUIRE(run("unshare --net --mount true").status == 0, "the board needs namespaces"); \
  WEFT_REQUIRE(std::filesystem::exists(WEFT_SSHD_DIR "/usr/sbin/sshd"), "./dev test unpacks sshd")

namespace weft::test {

class RemoteTest : public TourTest {
 protected:
  /// Runs `script` after board.sh. $steps and $tour are those programs.
  std::string networked(const std::string& script) const {
    write("script", "source " WEFT_SOURCE_DIR
                    "/tests/remote/board.sh\n"
                    "steps=" WEFT_BINARY_DIR "/tests/steps tour=" WEFT_BINARY_DIR "/tests/tour\n" +
                        script);
    return output_of("SSHD_DIR=" WEFT_SSHD_DIR " unshare --net bash script");
  }
};

}  // namespace weft::test
