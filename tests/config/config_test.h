#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "config/options.h"
#include "support/shell.h"

namespace weft::test {

/// Works in the test's folder, with none of the variables that configure a capture.
class ConfigTest : public ShellTest {
 protected:
  ConfigTest();
  ~ConfigTest() override;

  /// `words` are pairs of an option's long name and its value.
  static CaptureConfig from_options(const std::string& words);
  /// As the file "c".
  CaptureConfig from_file(std::string_view content) const;

  /// The message of the UsageError.
  static std::string refusal(const std::function<void()>& action);
  static std::string options_refusal(const std::string& words);
  std::string file_refusal(std::string_view content) const;

 private:
  std::string previous_folder_;
};

/// As "+dnn:* -*".
std::string event_rules(const CaptureConfig& config);
/// As "-* +0,0:3,1", and "tiles" for all of them.
std::string engine_rules(const CaptureConfig& config);
/// Those that are on, as "sched memory@1000 block/*", with periods in milliseconds.
std::string sources(const CaptureConfig& config);
/// One a line.
std::string warnings(const CaptureConfig& config);
/// All that a file can set, for comparing two configs.
std::string settings(const CaptureConfig& config);

}  // namespace weft::test
