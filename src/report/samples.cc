#include "report/samples.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "analysis/summary/summary.h"

namespace weft::report {
namespace {

struct Sample {
  Timestamp ts;
  double value = 0;
};

/// One counter's samples. Of a stretch, the lowest, the highest and the last stay.
class Curve {
 public:
  void add(const Sample& sample, const Stretches::Stretch& stretch) {
    if (stretch.is_full || &stretch != stretch_) first_of_stretch_ = samples_.size();
    stretch_ = &stretch;
    samples_.push_back(sample);
    const std::span recent = std::span(samples_).subspan(first_of_stretch_);
    if (recent.size() < 4) return;
    const auto [lowest, highest] = std::ranges::minmax_element(recent, {}, &Sample::value);
    auto spare = recent.begin();
    while (spare == lowest || spare == highest) ++spare;
    samples_.erase(samples_.end() - (recent.end() - spare));
  }

  const std::vector<Sample>& samples() const { return samples_; }

 private:
  std::vector<Sample> samples_;
  const Stretches::Stretch* stretch_ = nullptr;
  size_t first_of_stretch_ = 0;
};

}  // namespace

void write_counters(Model& model, const Detail& detail, Rows& rows) {
  const Trace& trace = model.trace;
  const auto counters = static_cast<size_t>(
      std::ranges::count(trace.tracks.column<&Track::kind>(), TrackKind::kCounter));
  Stretches stretches(detail, model.budget.plot_points() / (3 * counters + 1) + 1);
  std::map<TrackId, Curve> curves;
  for (const Counter row : trace.counters.rows()) {
    const double value =
        std::visit([](auto number) { return static_cast<double>(number); }, row.value);
    if (!std::isfinite(value)) continue;
    curves[row.track_id].add({row.ts, value}, stretches.at(row.ts));
  }

  Columns& columns = model.columns;
  columns.add("counters", "row", Coding::kPlain, curves,
              [&](const auto& entry) { return rows.of_track(entry.first).index(); });
  columns.add("counters", "unit", Coding::kPlain, curves, [&](const auto& entry) {
    return model.text(trace.tracks[entry.first].unit).index();
  });
  columns.add("counters", "samples", Coding::kPlain, curves,
              [](const auto& entry) { return entry.second.samples().size(); });
  std::vector<Sample> all;
  for (const auto& [track, curve] : curves)
    all.insert(all.end(), curve.samples().begin(), curve.samples().end());
  columns.add("samples", "ts", Coding::kDelta, all,
              [&](const Sample& sample) { return model.time(sample.ts); });
  columns.add("samples", "value", Coding::kReal, all,
              [](const Sample& sample) { return std::bit_cast<int64_t>(sample.value); });
}

void write_losses(Model& model, Rows& rows) {
  struct Shade {
    Timestamp ts;
    Timestamp end;
    int64_t row;
    uint32_t text;
  };
  const Trace& trace = model.trace;
  const size_t stride = trace.losses.size() / model.budget.losses() + 1;
  std::vector<Shade> shades;
  for (const Id<Loss> id : trace.losses.ids()) {
    const Loss loss = trace.losses[id];
    if (id.index() % stride != 0) {
      shades.back() = {shades.back().ts, std::max(shades.back().end, loss.ts + loss.dur), kNone,
                       model.text("Events were lost at several times here.").index()};
      continue;
    }
    const std::string text =
        fmt::format("{} lost {}: {}.", trace.strings[loss.source],
                    loss.events ? format_count(*loss.events, "event") : "events",
                    remedy_for(loss.reason, trace.strings[loss.source]));
    shades.push_back({loss.ts, loss.ts + loss.dur,
                      loss.utid ? link_to(rows.of_thread(loss.utid)) : kNone,
                      model.text(text).index()});
  }
  Columns& columns = model.columns;
  columns.add("losses", "ts", Coding::kDelta, shades,
              [&](const Shade& shade) { return model.time(shade.ts); });
  columns.add("losses", "dur", Coding::kPlain, shades,
              [](const Shade& shade) { return shade.end - shade.ts; });
  columns.add("losses", "row", Coding::kLink, shades, &Shade::row);
  columns.add("losses", "text", Coding::kPlain, shades, &Shade::text);
}

}  // namespace weft::report
