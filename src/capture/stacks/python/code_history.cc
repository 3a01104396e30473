#include "capture/stacks/python/code_history.h"

#include <ranges>
#include <utility>

namespace weft::stacks::python {
namespace {

constexpr size_t kMostCodes = 16'384;
constexpr uint32_t kDoubtOfNewPlace = 10;
constexpr uint32_t kDoubtOfReusedPlace = 100;
constexpr uint64_t kNamelessLooks = 1000;

size_t hash_name_of(const Frame& frame) {
  const std::hash<std::string> hash;
  return hash(frame.location.function) * 31 + hash(frame.location.file) +
         static_cast<size_t>(frame.bytecode.end - frame.bytecode.begin);
}

}  // namespace

void CodeHistory::distrust(uint64_t address) {
  Code& code = codes_[address];
  code.doubt = kDoubtOfReusedPlace;
  code.nameless_until_look = look_ + kNamelessLooks;
}

size_t CodeHistory::count_sure(std::span<const Frame> frames) {
  if (codes_.size() >= kMostCodes) codes_.clear();
  ++look_;
  size_t sure = 0;
  size_t callers = 0;
  bool are_sure = true;
  for (const Frame& frame : std::views::reverse(frames)) {
    Code& code = codes_[frame.code];
    const size_t name = hash_name_of(frame);
    const bool follows_on = code.last_look + 1 == look_;
    if (std::exchange(code.name, name) != name) {
      code.doubt = code.last_look == 0 ? kDoubtOfNewPlace : kDoubtOfReusedPlace;
      code.looks_in_a_row = 0;
      if (follows_on) distrust(frame.code);
    }
    // A recursion counts once.
    if (code.last_look != look_) {
      if (!follows_on || code.callers != callers) code.looks_in_a_row = 0;
      ++code.looks_in_a_row;
      if (code.doubt != 0) --code.doubt;
      code.callers = callers;
      code.last_look = look_;
    }
    are_sure &= look_ >= code.nameless_until_look &&
                (code.doubt == 0 || code.looks_in_a_row >= kLooksInARow);
    if (are_sure) ++sure;
    callers = (callers * 31 + name) * 31 + frame.location.line;
  }
  return sure;
}

}  // namespace weft::stacks::python
