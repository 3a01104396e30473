#include "export/formats.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(ExportFormats, AreFoundByExtensionInAnyCase) {
  for (const char* path : {"a.pftrace", "A.PFTrace", "log.txt", "run.json/a.b.perfetto-trace"}) {
    EXPECT_NE(find_export_format(path), nullptr) << path;
  }
  for (const char* path : {"", "pftrace", "a.weft", "a.pftrace.gz", "a.pftrace/b"}) {
    EXPECT_EQ(find_export_format(path), nullptr) << path;
  }
}

TEST(ExportFormats, AreListedForMessages) {
  EXPECT_EQ(export_extensions(), ".pftrace or .perfetto-trace (Perfetto), .txt (text log)");
}

}  // namespace
}  // namespace weft
