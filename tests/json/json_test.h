#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "import/load.h"
#include "support/shell.h"

namespace weft::test {

class JsonTest : public ShellTest {
 protected:
  /// Writes the trace, and expects it to give no warning.
  void given(const std::string& json) {
    write("trace.json", json);
    EXPECT_EQ(warnings(), "");
  }
  void given_damaged(const std::string& json) { write("trace.json", json); }

  Trace load(const std::string& json) const {
    // A file that is overwritten would be flushed to the disk each time.
    std::filesystem::remove(path("loaded.json"));
    write("loaded.json", json);
    return load_trace(std::vector{path("loaded.json")}, {}, foreign_formats());
  }

  std::string rows(const std::string& sql) const { return query(sql, "trace.json"); }
  std::string names() const { return rows("select group_concat(name, ' ') from slice"); }
  std::string stats() const { return rows("select name, value from stats"); }
  std::string warnings() const { return run("weft query trace.json -e 'select 1'").err; }
};

}  // namespace weft::test
