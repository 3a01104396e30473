#include "import/xrt/aie/functions.h"

#include <algorithm>

#include "import/xrt/aie/event_names.h"

namespace weft::xrt::aie {
namespace {

/// Gives the addresses of the calls and returns, one after the other.
class Addresses {
 public:
  Addresses(std::span<const Visit> visits, const Slots& slots) : visits_(visits) {
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      if (slots[slot] == kCall) calls_ |= 1U << slot;
      if (slots[slot] == kReturn) returns_ |= 1U << slot;
    }
  }

  std::optional<uint16_t> next(bool is_call) {
    while (!visits_.empty() &&
           (used_ == visits_.front().count || (visits_.front().slots & (calls_ | returns_)) == 0)) {
      visits_ = visits_.subspan(1);
      used_ = 0;
    }
    if (visits_.empty() || lost_step_) return std::nullopt;
    ++used_;
    lost_step_ = (visits_.front().slots & (is_call ? calls_ : returns_)) == 0;
    return lost_step_ ? std::nullopt : std::optional(visits_.front().address);
  }

  bool lost_step() const { return lost_step_; }

 private:
  std::span<const Visit> visits_;
  int64_t used_ = 0;
  unsigned calls_ = 0;
  unsigned returns_ = 0;
  bool lost_step_ = false;
};

}  // namespace

Functions find_functions(const Segment& times, const Slots& time_slots,
                         std::span<const Visit> visits, const Slots& visit_slots) {
  Functions found;
  Addresses addresses(visits, visit_slots);
  std::vector<size_t> open;
  const auto close = [&](Cycle end) -> Function& {
    Function& function = found.all[open.back()];
    function.end = std::max(function.begin, end);
    function.inner_calls = found.all.size() - open.back() - 1;
    open.pop_back();
    return function;
  };
  for (const Pulse& pulse : times.pulses) {
    if (time_slots[pulse.slot] == kCall) {
      open.push_back(found.all.size());
      found.all.push_back({.begin = pulse.begin, .call_address = addresses.next(true)});
    } else if (time_slots[pulse.slot] == kReturn) {
      const std::optional<uint16_t> address = addresses.next(false);
      if (open.empty()) {
        ++found.returns_without_call;
      } else {
        close(pulse.begin).return_address = address;
      }
    }
  }
  while (!open.empty()) close(times.end).incomplete = true;
  found.lost_step = addresses.lost_step();
  return found;
}

}  // namespace weft::xrt::aie
