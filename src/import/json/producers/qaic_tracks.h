#pragma once

#include "import/json/recording.h"

namespace weft::json::qaic {

/// Turns the threads into engines of cards, and each core's own thread into an async track.
void find_engines(Recording& recording);

/// Whether the engine carries data from card to card.
bool is_link(const Recording& recording, const DraftTrack& engine);

/// Whether its slices are the spans in which a core executed the network.
bool is_execution_track(const Recording& recording, TrackId settled);

}  // namespace weft::json::qaic
