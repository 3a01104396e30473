#include "capture/stacks/python/merge.h"

#include <algorithm>

#include "format/stacks.h"
#include "symbols/steps.h"

namespace weft::stacks::python {
namespace {

/// A reading this soon after a sample is as good a sample of the thread's running time. A later one
/// is of no use even if it finds the same function, which may have another caller by then.
constexpr Duration kPrompt = kMillisecond;

}  // namespace

bool is_evaluation_loop(const Place& place) {
  return !place.locations.empty() && place.locations.front().function == "_PyEval_EvalFrameDefault";
}

Merger::Merger(Places& places, uint64_t interpreter, const Reading& reading)
    : places_(places), calls_(places.last_calls()), interpreter_(interpreter), reading_(reading) {
  stack_pointers_.reserve(calls_.registers.size());
  for (const symbols::Registers& registers : calls_.registers)
    stack_pointers_.push_back(registers.values[convention_of(registers.machine).stack_pointer]);
}

/// The native frame in which its loop's address lies. The last one has no known end, so it stands
/// for all that are missing too. SIZE_MAX if the native stack was not as deep.
size_t Merger::native_index_of(const Frame& frame) const {
  const auto beyond =
      std::ranges::find_if(stack_pointers_, [&](uint64_t pointer) { return pointer > frame.loop; });
  return static_cast<size_t>(beyond - stack_pointers_.begin()) - 1;
}

/// How many of the innermost Python frames have no loop in the native stack.
size_t Merger::count_strangers() const {
  size_t count = reading_.frames.size();
  for (; count > 0; --count) {
    const Frame& frame = reading_.frames[count - 1];
    const size_t index = native_index_of(frame);
    if (index == SIZE_MAX) break;
    const bool is_last = index + 1 == stack_pointers_.size();
    if (is_last ? calls_.complete : !is_interpreters(calls_.frames[index])) break;
  }
  return count;
}

/// The loop keeps a pointer to the instruction that it is at, in a register or in its own frame.
bool Merger::was_in_same_function(const RawStack& raw) const {
  const Frame& innermost = reading_.frames.front();
  const size_t loop = native_index_of(innermost);
  for (size_t index = 0; index < loop; ++index) {
    if (is_evaluation_loop(*places_.user_place(calls_.frames[index]))) return false;
  }
  // Native code that is too deep to unwind gives nothing more to compare.
  if (loop + 1 == stack_pointers_.size()) return !reading_.is_waiting;
  const auto is_in_code = [&](uint64_t word) { return innermost.bytecode.contains(word); };
  const symbols::Registers& registers = calls_.registers[loop];
  for (unsigned number = 0; number < registers.values.size(); ++number) {
    if (registers.has(number) && is_in_code(registers.values[number])) return true;
  }
  const symbols::StackCopy copy{stack_pointers_.front(), raw.memory};
  for (uint64_t address = stack_pointers_[loop]; address < stack_pointers_[loop + 1];
       address += 8) {
    const auto word = copy.word_at(address);
    if (!word || is_in_code(*word)) return word.has_value();
  }
  return false;
}

bool Merger::merge_wait(Stack& stack) const {
  if (count_strangers() != 0) return false;
  merge(0, stack);
  return true;
}

void Merger::merge_sample(Timestamp time, const RawStack& raw, Stack& stack) const {
  if (reading_.end - time > kPrompt) return;
  const size_t strangers = count_strangers();
  if (strangers == 0 && was_in_same_function(raw)) return merge(0, stack);
  // The thread has moved on, and the innermost native frames were another function's.
  if (reading_.is_waiting || raw.is_page_fault || strangers == reading_.frames.size()) return;
  stack.places.clear();
  merge(native_index_of(reading_.frames[strangers]), stack);
}

/// The kernel's frames stay in `stack`.
void Merger::merge(size_t first_native, Stack& stack) const {
  std::erase_if(stack.places,
                [](const auto& place) { return !place->binary || !place->binary->is_kernel; });
  stack.is_complete = calls_.complete;
  auto next = reading_.frames.begin();
  for (size_t index = first_native; index < calls_.frames.size(); ++index) {
    const symbols::CodeAddress& code = calls_.frames[index];
    const bool is_last = index + 1 == calls_.frames.size();
    const auto is_here = [&] {
      return next != reading_.frames.end() && (is_last || next->loop < stack_pointers_[index + 1]);
    };
    const bool is_among_python = next != reading_.frames.begin() && next != reading_.frames.end();
    // If the thread has moved on, the first is a loop, or the last one, which stands for a loop.
    const bool is_left_out =
        is_interpreters(code) ? is_among_python || is_here() : index == first_native && index != 0;
    if (!is_left_out) stack.places.push_back(places_.user_place(code));
    for (; is_here(); ++next) stack.places.push_back(places_.source_place(next->location));
  }
  if (stack.places.size() > format::kMostStackDepth) {
    stack.places.resize(format::kMostStackDepth);
    stack.is_complete = false;
  }
}

}  // namespace weft::stacks::python
