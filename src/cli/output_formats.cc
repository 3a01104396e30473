#include "cli/output_formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "analysis/explain/diagnose.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "export/folded/writer.h"
#include "export/perfetto/writer.h"
#include "export/text/writer.h"
#include "export/vcd/writer.h"

namespace weft {
namespace {

void write_perfetto(const Trace& trace, const OutputSettings& settings, const File& file) {
  perfetto::write_trace(trace, explain::diagnose_frames(trace, settings.frames), file);
}

void write_chrome(const Trace& trace, const OutputSettings& settings, const File& file) {
  chrome::write_trace(trace, settings.view, file);
}

void write_text(const Trace& trace, const OutputSettings&, const File& file) {
  text::write_trace(trace, file);
}

void write_folded(const Trace& trace, const OutputSettings& settings, const File& file) {
  folded::write_stacks(trace, settings.samples, file);
}

void write_vcd(const Trace& trace, const OutputSettings& settings, const File& file) {
  const vcd::Waves waves = vcd::waves_of(trace, settings.frame_bits);
  vcd::write_dump(waves, file);

  const std::filesystem::path dump = std::filesystem::absolute(settings.path);
  if (std::error_code missing; std::filesystem::is_other(dump, missing)) return;
  const std::string path = std::filesystem::path(dump).replace_extension(".gtkw");
  if (const auto old = read_small_file(path); old && !vcd::is_our_save_file(*old)) {
    return warn(path + " was not written by Weft, and stays as it is; remove it to get a new one");
  }
  OutputFile save_file(path, settings.readers);
  vcd::write_save_file(waves, dump.string(), path, save_file.file());
  save_file.commit();
}

constexpr std::string_view kInPerfetto = "open it at https://ui.perfetto.dev, or with weft open";

std::vector<const OutputFormat*> all_formats() {
  static constexpr std::array kFormats = {
      OutputFormat{".pftrace", "Perfetto", kInPerfetto, write_perfetto, true},
      OutputFormat{".perfetto-trace", "Perfetto", kInPerfetto, write_perfetto, true},
      OutputFormat{".json", "Chrome JSON", kInPerfetto, write_chrome},
      OutputFormat{".vcd", "GTKWave", "gtkwave {1}", write_vcd},
      OutputFormat{".folded", "flame graphs",
                   "open it at https://speedscope.app, or with flamegraph.pl", write_folded},
      OutputFormat{".txt", "text log", "weft summary {0}", write_text},
  };
  std::vector<const OutputFormat*> all;
  for (const OutputFormat& format : more_output_formats()) all.push_back(&format);
  for (const OutputFormat& format : kFormats) all.push_back(&format);
  return all;
}

bool holds_system_events(const Trace* trace) {
  return !trace->sched.empty() || !trace->thread_states.empty() || !trace->interrupts.empty() ||
         !trace->kernel_events.empty() ||
         std::ranges::any_of(trace->metadata.rows(), [&](const Metadata& fact) {
           return trace->strings[fact.name] == kKernelReleaseKey;
         });
}

bool is_private(const std::string& path) {
  using std::filesystem::perms;
  std::error_code missing;
  return (std::filesystem::status(path, missing).permissions() &
          (perms::group_read | perms::others_read)) == perms::none;
}

}  // namespace

Readers readers_of_conversion(std::initializer_list<const Trace*> traces,
                              std::span<const std::string> inputs) {
  return std::ranges::any_of(traces, holds_system_events) || std::ranges::any_of(inputs, is_private)
             ? Readers::kOwner
             : Readers::kUsual;
}

const OutputFormat* find_output_format(std::string_view path) {
  const std::string lower = to_lower(path);
  for (const OutputFormat* format : all_formats()) {
    if (lower.ends_with(format->extension)) return format;
  }
  return nullptr;
}

std::string output_extensions() {
  const std::vector<const OutputFormat*> formats = all_formats();
  std::string list;
  for (size_t i = 0; i < formats.size(); ++i) {
    const bool last = i + 1 == formats.size();
    list += formats[i]->extension;
    list += !last && formats[i + 1]->name == formats[i]->name
                ? " or "
                : fmt::format(" ({}){}", formats[i]->name, last ? "" : ", ");
  }
  return list;
}

}  // namespace weft
