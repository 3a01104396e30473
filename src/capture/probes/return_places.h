#pragma once

#include <map>
#include <set>
#include <span>

#include "capture/probes/call_tracker.h"
#include "capture/probes/function_choice.h"
#include "capture/probes/placements.h"

namespace weft::probes {

/// Probes the places that a function returns to, if it may return by another function's code.
class ReturnPlaces {
 public:
  /// `is_confined` tells whether probes in a file must be kept from other processes.
  ReturnPlaces(Placements& placements, symbols::Binaries& binaries,
               std::function<bool(const symbols::Binary&)> is_confined)
      : placements_(placements), binaries_(binaries), is_confined_(std::move(is_confined)) {}

  struct Callee {
    uint32_t function;
    const Choice* choice;
  };
  /// After the direct calls in `file`, so that even the first call is seen to end.
  void foresee(symbols::Binary& file, std::span<const Callee> callees);

  /// After the call that made this hit. Returns whether the probe was there in time.
  bool learn(const Hit& hit);

  void give_up(uint32_t function) { given_up_.insert(function); }
  /// The process has ended, or its code has moved.
  void forget(uint32_t pid) { by_process_.erase(pid); }

 private:
  Timestamp place_for(const Hit& hit);
  void place(uint32_t function, symbols::Binary& file, std::span<const uint64_t> addresses);

  Placements& placements_;
  symbols::Binaries& binaries_;
  std::function<bool(const symbols::Binary&)> is_confined_;
  // Since when there has been a probe; kMaxTimestamp if there can be none. By function first.
  std::map<std::tuple<uint32_t, FileId, uint64_t>, Timestamp> in_files_;
  std::map<uint32_t, std::map<std::pair<uint32_t, uint64_t>, Timestamp>> by_process_;
  std::map<uint32_t, size_t> learned_;
  std::set<uint32_t> given_up_;
};

}  // namespace weft::probes
