#pragma once

#include <string>

#include "support/tour.h"

namespace weft::test {

class PortableTest : public TourTest {
 protected:
  /// Gives a script the folders $root, $here and $lib, and PoCL as its only OpenCL driver.
  static std::string prepared(const std::string& script) {
    return "root=" WEFT_SOURCE_DIR " lib=" WEFT_LIBRARY_DIR
           "; here=$root/tests/portable\n"
           "export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR=" WEFT_BINARY_DIR
           "/tests/pocl-cache\n" +
           script;
  }

  /// Records `command`, which must succeed and print the same as when it runs plain. Returns that.
  std::string record_unharmed(const std::string& command) const {
    write("command", prepared("exec 2>&1\n" + command));
    const std::string plain = output_of("sh command");
    EXPECT_EQ(output_of("rm -f trace.weft; weft record -o trace.weft -- sh command"), plain)
        << command;
    return plain;
  }

  /// `command` runs client.c, and each of its calls and commands is recorded once.
  void expect_client_recorded(const std::string& command) const {
    EXPECT_EQ(record_unharmed(command), "value 3, queue flags 0") << command;
    EXPECT_EQ(query("select name, count(*), count(finish_ts) from task group by 1"),
              "fill buffer,3,3\nread buffer,1,1")
        << command;
    EXPECT_EQ(query("select name, count(*) from slice where name glob 'cl[EF]*' group by 1"),
              "clEnqueueFillBuffer,3\nclEnqueueReadBuffer,1\nclFinish,1")
        << command;
  }
};

}  // namespace weft::test
