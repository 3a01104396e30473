#pragma once

#include <string>

#include "support/shell.h"

namespace weft::test {

/// Runs real pipelines, with and without `weft record`.
class GStreamerTest : public ShellTest {
 protected:
  void SetUp() override;

  /// Scripts that run `command`; `recorded` writes trace.weft.
  static std::string plain(const std::string& command);
  static std::string recorded(const std::string& command);

  /// Records tests/gstreamer/scenario.cc, and returns how many buffers reached the element `out`.
  int record(const std::string& pipeline, const std::string& scenario = "play") const;

  /// For each stream and status, such as "camera,ok,30". A miss is chance, so it counts as ok.
  std::string frames() const;
  /// How many frames have a slice of that element that began before they ended.
  std::string frames_in(const std::string& element) const;
};

/// The start of a pipeline: so many small pictures at 30 fps, from a source named camera.
std::string pictures(int count, const std::string& properties = "");

}  // namespace weft::test
