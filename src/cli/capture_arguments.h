#pragma once

#include <map>
#include <vector>

#include "cli/command.h"
#include "config/options.h"

namespace weft {

/// The options of a capture, as every command that records takes them.
class CaptureArguments {
 public:
  void declare(Options& options) {
    for (const CaptureOption& option : capture_options()) {
      const std::string names(option.names);
      const std::string help(option.help);
      if (option.placeholder.empty()) {
        options.flag(names, help, flags_[&option]);
      } else {
        options.value(
            names, std::string(option.placeholder), help,
            [this, &option](const std::string& text) { values_.push_back({&option, text}); });
      }
    }
  }

  std::vector<OptionUse> uses() const {
    std::vector<OptionUse> uses = values_;
    for (const auto& [option, given] : flags_) {
      if (given) uses.push_back({option, ""});
    }
    return uses;
  }

 private:
  std::map<const CaptureOption*, bool> flags_;
  std::vector<OptionUse> values_;
};

}  // namespace weft
