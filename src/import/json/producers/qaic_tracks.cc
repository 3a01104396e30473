#include "import/json/producers/qaic_tracks.h"

#include <fmt/core.h>

#include <optional>

#include "import/json/decimal.h"

namespace weft::json::qaic {
namespace {

constexpr std::string_view kExecutionSuffix = " execution";
constexpr std::string_view kLinks = "card links";

/// What a thread's name tells: "QAicGraph_slice0_Core_3_HMX".
struct Place {
  int64_t card = 0;
  int64_t core = 0;
  std::string_view engine;  // none for the core as a whole
};

std::optional<Place> parse_place(std::string_view name) {
  constexpr std::string_view kCore = "_Core_";
  constexpr std::string_view kCard = "_slice";
  const size_t at = name.rfind(kCore);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view head = name.substr(0, at);
  const std::string_view tail = name.substr(at + kCore.size());
  const size_t engine = tail.find('_');
  const MaybeInt core = parse_integer(tail.substr(0, engine));
  if (!core) return std::nullopt;
  const size_t card = head.rfind(kCard);
  return Place{card == std::string_view::npos
                   ? 0
                   : parse_integer(head.substr(card + kCard.size())).value_or(0),
               *core, engine == std::string_view::npos ? "" : tail.substr(engine + 1)};
}

}  // namespace

void find_engines(Recording& recording) {
  Tracks& tracks = recording.tracks;
  std::vector<bool> has_operators(tracks.size());
  for (const Slice slice : recording.builder.table<Slice>().rows()) {
    if (recording.arg(slice.arg_set_id, "oc")) has_operators[slice.track_id.index()] = true;
  }
  for (size_t i = 0; i < tracks.size(); ++i) {
    DraftTrack& track = tracks[TrackId(i)];
    if (track.kind != TrackKind::kThread) continue;
    const std::optional<Place> place = parse_place(recording.text_of(track.name));
    if (!place && !has_operators[i]) continue;
    tracks[track.process].is_device = true;
    if (!place) {
      const StringId name =
          track.name ? track.name : recording.text(fmt::format("link {}", track.tid.value_or(0)));
      track = {.kind = TrackKind::kEngine, .name = name, .device = recording.text(kLinks)};
    } else if (place->engine.empty()) {
      track = {.kind = TrackKind::kAsync,
               .name = recording.text(
                   fmt::format("card {} core {}{}", place->card, place->core, kExecutionSuffix))};
    } else {
      track = {.kind = TrackKind::kEngine,
               .name = recording.text(fmt::format("core {} {}", place->core, place->engine)),
               .device = recording.text(fmt::format("card {}", place->card))};
    }
  }
}

bool is_link(const Recording& recording, const DraftTrack& engine) {
  return recording.text_of(engine.device) == kLinks;
}

bool is_execution_track(const Recording& recording, TrackId settled) {
  const Track track = recording.builder[settled];
  return track.kind == TrackKind::kAsync &&
         recording.text_of(track.name).ends_with(kExecutionSuffix);
}

}  // namespace weft::json::qaic
