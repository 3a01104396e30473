#include "config/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "config/option_table.h"
#include "config/option_values.h"
#include "config/values.h"

namespace weft {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

const CaptureOption& find_option(std::string_view name) {
  for (const CaptureOption& option : capture_options()) {
    if (std::ranges::count(split(option.names, ','), name) != 0) return option;
  }
  throw UsageError(fmt::format("unknown option {}; see weft record --help", name));
}

std::vector<OptionUse> parse_options(std::string_view text) {
  const std::vector<std::string> words = split_words(text);
  std::vector<OptionUse> uses;
  for (auto word = words.begin(); word != words.end(); ++word) {
    // A value may be attached, as in --mode=ring and -ofile.
    const bool is_short = word->starts_with('-') && !word->starts_with("--");
    const size_t name_end = std::min(is_short ? 2 : word->find('='), word->size());
    const CaptureOption& option = find_option(word->substr(0, name_end));
    const bool attached = name_end < word->size();
    if (option.placeholder.empty()) {
      if (attached) throw UsageError(fmt::format("{} takes no value", long_name(option)));
      uses.push_back({&option, ""});
    } else if (attached) {
      uses.push_back({&option, word->substr(is_short ? name_end : name_end + 1)});
    } else if (++word != words.end()) {
      uses.push_back({&option, *word});
    } else {
      throw UsageError(fmt::format("{} needs {}", long_name(option), option.placeholder));
    }
  }
  return uses;
}

/// `config` with WEFT_OPTIONS and then `given` on top.
CaptureConfig with_options(CaptureConfig config, std::span<const OptionUse> given) {
  constexpr const char* kVariable = "WEFT_OPTIONS";
  std::vector<OptionUse> inherited;
  at_place(kVariable, [&] { inherited = parse_options(variable(kVariable)); });

  OptionEffects effects(std::move(config));
  const auto apply = [&](std::span<const OptionUse> uses) {
    for (const OptionUse& use : uses) at_place(long_name(*use.option), [&] { effects.apply(use); });
  };
  at_place(kVariable, [&] { apply(inherited); });
  apply(given);
  return std::move(effects).finish();
}

}  // namespace

CaptureConfig config_from_options(std::span<const OptionUse> uses) {
  return with_options({}, uses);
}

CaptureConfig config_from_environment(bool /*heed_ucp*/, const std::string& output) {
  std::vector<OptionUse> uses;
  for (const std::string& name : {variable("WEFT_OUTPUT"), output}) {
    if (!name.empty()) uses.push_back({&find_option("--output"), name});
  }
  return with_options({}, uses);
}

}  // namespace weft
