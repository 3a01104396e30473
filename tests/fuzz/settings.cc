// The readers of configs and options.
#include <fmt/core.h>

#include <cstdlib>

#include "config/dialects.h"
#include "config/options.h"
#include "format/rules.h"
#include "fuzz/targets.h"
#include "import/merge/alignment.h"
#include "remote/tracebox_config.h"

namespace weft::fuzz {
namespace {

void read_config(std::string_view input) {
  const std::vector<std::string> paths = {write_file(scratch_folder() / "config", input)};
  CaptureConfig config;
  apply_config_file(paths.front(), config);
  remote::Job job;
  if (input.size() % 4 == 0) remote::configure_tracebox(job, paths, kSecond, kMiB);
}

std::string config_seed(const std::filesystem::path& path) {
  CaptureConfig config;
  apply_config_file(path, config);
  return content_of(path);
}

/// As libweft does, in the user's program. `text` is a pattern, a space and a name.
void match_name(const std::string& text) {
  const size_t space = std::min(text.find(' '), text.size());
  const std::vector<char> pattern(text.data(), text.data() + std::min<size_t>(space, 64));
  const std::string name = text.substr(space, 256);
  if (!pattern.empty()) format::event_matches(pattern.data(), pattern.size(), "dnn", name.c_str());
  format::detail::is_tile_in({}, name.c_str());
}

void read_options(std::string_view input) {
  const std::string text(input);
  if (text.starts_with("--align ")) {
    merge::parse_alignments(std::vector{text.substr(8)}, std::vector<std::string>{"a", "b"});
    return;
  }
  if (text.starts_with('~')) return match_name(text.substr(1));
  setenv("WEFT_OPTIONS", text.c_str(), 1);
  config_from_options({});
}

std::vector<std::string> option_seeds() {
  std::vector<std::string> seeds = {
      "-o 'a b.weft' --mode=ring --buffer 1.5M --duration 2min --clock system --no-adapters",
      R"(--enable dnn,io --disable "dnn:im2col*" --log-level warning,net=debug)",
      "--engine-filter 0,0:3,1,-dsp* --device npu=/dev/uio0:0x1000:64K",
      "--sources default,-irq,block/block_rq_*,/sys/a --poll-period 100ms --kernel-buffer 4M",
      "--set /sys/a=1 --restore /sys/a=0 --start-on frame:10 --stop-on event:dnn:*:5",
      "--max-size 64M --keep 10 --flush-period 20ms",
      "--trigger deadline,crash,signal,file:/run/a --before 2s --after 0.5s",
      "~d[l-o]n:*[!x]?2* tile(2, 3)",
      "--align b=-1.5ms",
      "--align b=vsync@frame"};
  for (const CaptureOption& option : capture_options())
    seeds.push_back(fmt::format("{} 1", option.names.substr(option.names.find("--"))));
  return seeds;
}

}  // namespace

std::vector<Target> setting_targets() {
  return {{"config", read_config, config_seed}, {"options", read_options, nullptr, option_seeds}};
}

}  // namespace weft::fuzz
