#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "export/bytes.h"
#include "export/vcd/writer.h"

namespace weft::vcd {
namespace {

constexpr std::string_view kFirstLine = "[*] Written by Weft\n";

constexpr size_t kMostOnScreen = 200;
constexpr size_t kMostOfOneScope = 40;

// GTKWave's flags for a row.
constexpr unsigned kDecimal = 0x24;
constexpr unsigned kBinary = 0x28;
constexpr unsigned kHeading = 0x200;
constexpr unsigned kAnalog = 0x8000;
constexpr unsigned kMoreHeight = 0x20000;

/// The zoom is -log2 of the ticks in 200 pixels.
double zoom_to_fit(const Waves& waves) {
  constexpr double kPixels = 750;
  const int64_t ticks = std::max<int64_t>(1, (waves.end - waves.start) / waves.tick);
  return std::min(0.0, -std::log2(static_cast<double>(ticks) * 200 / kPixels));
}

}  // namespace

void write_save_file(const Waves& waves, std::string_view dump_path, std::string_view own_path,
                     const File& file) {
  Bytes out;
  out.print("{}[dumpfile] \"{}\"\n[savefile] \"{}\"\n", kFirstLine, printable(dump_path),
            printable(own_path));
  out.print("[timestart] {}\n[size] 1400 800\n*{:.6f} -1\n", waves.ticks_at(waves.start),
            zoom_to_fit(waves));
  out.print("[treeopen] weft.\n[sst_width] 220\n[signals_width] 220\n[sst_expanded] 1\n");

  size_t shown = 0;
  for (const Scope& scope : waves.scopes) {
    size_t of_scope = 0;
    for (const Signal& signal : scope.signals) {
      if (!signal.is_prominent || shown == kMostOnScreen || of_scope == kMostOfOneScope) continue;
      if (of_scope++ == 0) out.print("@{:x}\n-{}\n", kHeading, fmt::join(scope.path, " "));
      ++shown;
      const bool is_real = signal.type == Signal::Type::kReal;
      const bool is_bus = signal.type == Signal::Type::kBus && waves.frame_bits > 1;
      out.print("@{:x}\nweft.{}.{}{}\n",
                is_real  ? kAnalog | kDecimal
                : is_bus ? kDecimal
                         : kBinary,
                fmt::join(scope.path, "."), signal.name,
                is_bus ? fmt::format("[{}:0]", waves.frame_bits - 1) : "");
      if (is_real) out.print("@{:x}\n-\n", kMoreHeight);
    }
  }
  file.write(out.view());
}

bool is_our_save_file(std::string_view text) { return text.starts_with(kFirstLine); }

}  // namespace weft::vcd
