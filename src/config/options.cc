#include "config/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/processes.h"
#include "base/shell_words.h"
#include "config/dialects.h"
#include "config/option_table.h"
#include "config/values.h"

namespace weft {
namespace {

constexpr const char* kOptionsVariable = "WEFT_OPTIONS";

std::vector<OptionUse> parse_options(std::string_view text) {
  const std::vector<std::string> words = split_words(text);
  std::vector<OptionUse> uses;
  for (auto word = words.begin(); word != words.end(); ++word) {
    // A value may be attached, as in --mode=ring and -ofile.
    const bool is_short = word->starts_with('-') && !word->starts_with("--");
    const size_t name_end = std::min(is_short ? 2 : word->find('='), word->size());
    const CaptureOption& option = find_capture_option(word->substr(0, name_end));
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
  const std::vector<OptionUse> inherited = inherited_options();

  for (const std::span<const OptionUse> uses : {std::span<const OptionUse>(inherited), given}) {
    for (const OptionUse& use : uses) {
      if (long_name(*use.option) == "--config") apply_config_file(use.value, config);
    }
  }

  OptionEffects effects(std::move(config));
  const auto apply = [&](std::span<const OptionUse> uses) {
    for (const OptionUse& use : uses) at_place(long_name(*use.option), [&] { effects.apply(use); });
  };
  at_place(kOptionsVariable, [&] { apply(inherited); });
  apply(given);
  return std::move(effects).finish();
}

void apply_ucp_variables(CaptureConfig& config) {
  const std::string enable = to_lower(trim(variable("HB_UCP_ENABLE_PERFETTO")));
  if (enable == "true" || enable == "1") {
    const std::string path = variable("HB_UCP_PERFETTO_CONFIG_PATH");
    config.system_backend = path.empty();
    if (!path.empty()) apply_config_file(path, config);
  } else if (to_number(variable("HB_UCP_TRACE_LOG_LEVEL")) == 0) {
    config.text_log = true;
    config.output = variable("HB_UCP_LOG_PATH");
    config.system = SystemSources::none();
  } else {
    // libweft calls on us only if one of the two is not plainly off.
    const std::string given = variable("HB_UCP_ENABLE_PERFETTO");
    throw UsageError(
        given.empty() || given == "0" || to_lower(given) == "false"
            ? bad_value("HB_UCP_TRACE_LOG_LEVEL", variable("HB_UCP_TRACE_LOG_LEVEL"), "0 to 6")
            : bad_value("HB_UCP_ENABLE_PERFETTO", given, "true or false"));
  }
}

}  // namespace

const CaptureOption& find_capture_option(std::string_view name) {
  for (const CaptureOption& option : capture_options()) {
    if (std::ranges::count(split(option.names, ','), name) != 0) return option;
  }
  throw UsageError(fmt::format("unknown option {}; see weft record --help", name));
}

std::vector<OptionUse> inherited_options() {
  std::vector<OptionUse> inherited;
  at_place(kOptionsVariable, [&] { inherited = parse_options(variable(kOptionsVariable)); });
  return inherited;
}

CaptureConfig config_from_options(std::span<const OptionUse> uses) {
  return with_options({}, uses);
}

CaptureConfig config_from_environment(bool heed_ucp, const std::string& output) {
  CaptureConfig config;
  if (const std::string path = variable("WEFT_CONFIG"); !path.empty()) {
    apply_config_file(path, config);
  } else if (heed_ucp && variable("WEFT_OUTPUT").empty()) {
    apply_ucp_variables(config);
  }
  std::vector<OptionUse> uses;
  for (const std::string& name : {variable("WEFT_OUTPUT"), output}) {
    if (!name.empty()) uses.push_back({&find_capture_option("--output"), name});
  }
  return with_options(std::move(config), uses);
}

}  // namespace weft
