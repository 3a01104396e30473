// The counters that are each one number in a file.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <set>
#include <variant>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "capture/system/proc.h"
#include "capture/system/samplers.h"

namespace weft {
namespace {

using Reading = std::variant<int64_t, double>;

/// The first word of `text`, which a unit may follow.
std::optional<Reading> parse_reading(std::string_view text) {
  text = trim(text);
  text = text.substr(0, text.find_first_of(" \t\n"));
  if (const auto integer = text.starts_with("0x") ? parse_as<int64_t>(text.substr(2), 16)
                                                  : parse_as<int64_t>(text)) {
    return *integer;
  }
  if (const auto real = parse_as<double>(text); real && std::isfinite(*real)) return *real;

  return std::nullopt;
}

/// Opens it anew each time, since it may have been replaced; and never waits, if it is a pipe.
std::optional<Reading> read_number(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), path);
  std::array<char, 64> text{};
  const ssize_t size = read(file.descriptor(), text.data(), text.size());
  return size > 0 ? parse_reading({text.data(), static_cast<size_t>(size)}) : std::nullopt;
}

class FileSampler : public Sampler {
 public:
  /// Values are divided by `divisor`.
  explicit FileSampler(int divisor = 1) : divisor_(divisor) {}

  void add(const std::string& path, uint16_t counter) {
    if (counter != 0) files_.emplace_back(path, counter);
  }

  void tell_if_empty(const SystemContext& context, std::string_view what) const {
    if (files_.empty() && context.wanted.chosen) {
      context.tell(fmt::format("this machine shows no {}, so there are none to record", what));
    }
  }

  void sample(ChunkWriter& chunks) override {
    for (const auto& file : files_) {
      const std::optional<Reading> reading = read_number(file.first);
      if (!reading) continue;
      const auto write = [&](auto value) {
        if (divisor_ == 1) return add_value(chunks, file.second, value);
        add_value(chunks, file.second, static_cast<double>(value) / divisor_);
      };
      std::visit(write, *reading);
    }
  }

 private:
  int divisor_;
  std::vector<std::pair<std::string, uint16_t>> files_;
};

}  // namespace

std::unique_ptr<Sampler> sample_cpu_frequency(const SystemContext& context, ChunkWriter& chunks) {
  auto sampler = std::make_unique<FileSampler>();
  for (const uint32_t cpu : numbered_entries("/sys/devices/system/cpu", "cpu")) {
    const auto path = fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", cpu);
    if (access(path.c_str(), R_OK) == 0) sampler->add(path, chunks.define_cpu_frequency(cpu));
  }
  sampler->tell_if_empty(context, "CPU frequencies in /sys/devices/system/cpu");
  return sampler;
}

std::unique_ptr<Sampler> sample_temperatures(const SystemContext& context, ChunkWriter& chunks) {
  auto sampler = std::make_unique<FileSampler>(1000);
  std::set<std::string> names;
  for (const uint32_t zone : numbered_entries("/sys/class/thermal", "thermal_zone")) {
    const std::string folder = fmt::format("/sys/class/thermal/thermal_zone{}/", zone);
    std::string name(trim(read_small_file(folder + "type").value_or("zone")));
    if (!names.insert(name).second) name += fmt::format(" {}", zone);
    sampler->add(folder + "temp", chunks.define_counter("temperature", name + " temperature", "C"));
  }
  sampler->tell_if_empty(context, "temperatures in /sys/class/thermal");
  return sampler;
}

std::unique_ptr<Sampler> sample_devfreq(const SystemContext& context, ChunkWriter& chunks) {
  auto sampler = std::make_unique<FileSampler>();
  for (const std::string& path : paths_matching("/sys/class/devfreq/*/cur_freq")) {
    const std::string device = std::filesystem::path(path).parent_path().filename();
    sampler->add(path, chunks.define_counter("devfreq", device + " frequency", "Hz"));
  }
  sampler->tell_if_empty(context, "device frequencies in /sys/class/devfreq");
  return sampler;
}

std::unique_ptr<Sampler> sample_files(const SystemContext& context, ChunkWriter& chunks) {
  auto sampler = std::make_unique<FileSampler>();
  std::set<std::string> taken;
  for (const std::string& pattern : context.wanted.files) {
    const std::vector<std::string> paths = paths_matching(pattern);
    bool any = false;
    for (const std::string& path : paths) {
      if (!read_number(path)) continue;
      any = true;
      if (taken.insert(path).second) sampler->add(path, chunks.define_counter("file", path, ""));
    }
    if (any) continue;
    context.tell(fmt::format("{} matches no {}, so it is left out", pattern,
                             paths.empty() ? "file" : "readable file that holds a number"));
  }
  return sampler;
}

}  // namespace weft
