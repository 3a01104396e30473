// The functions behind causes, in plain words.
#pragma once

#include <string>

#include "analysis/explain/shares.h"

namespace weft::explain {

/// "rebuild_kd_tree", or "nameless code of libfoo.so"
std::string function_label(const Index& index, CallsiteId call);

/// The same, but a Python function has its place: "upload_statistics (service.py:11)"
std::string function_in_sentence(const Index& index, CallsiteId call);

/// "write ← log_frame (log.cc:12) ← step"
std::string describe_calls(const Index& index, CallsiteId call);

/// "+30 ms in rebuild_kd_tree (planner.cc:88) ← plan; absent from typical frames", or why no
/// function is named. Empty if there is nothing to say.
std::string function_note(const Index& index, const Cause& cause);

/// "58% in detect, 31% in track"
std::string list_hot_spots(const Index& index, std::span<const HotSpot> spots);

}  // namespace weft::explain
