#include "capture/stacks/python/frame_chain.h"

#include <algorithm>

#include "format/stacks.h"

namespace weft::stacks::python {
namespace {

constexpr size_t kMostStates = 8192;
constexpr size_t kMostFrames = format::kMostStackDepth + 1;
/// Twice Python's default limit on recursion.
constexpr size_t kMostSteps = 2000;
/// So few frames lie close together, and are copied at nearly one moment.
constexpr ptrdiff_t kMostNewFrames = 8;

/// Where glibc keeps the tid in what a pthread_t points to.
#if defined(__aarch64__)
constexpr uint64_t kTidInPthread = 0xd0;
#else
constexpr uint64_t kTidInPthread = 0x2d0;
#endif

/// From 3.12, a frame with this owner or a higher one runs no code. The evaluation loop puts one on
/// the native stack, as the caller of the first frame that it runs.
constexpr uint8_t kOwnedByLoop = 3;

uint32_t tid_of(Memory& memory, const Layout& layout, uint64_t state) {
  if (layout.tid != 0) return memory.read<uint32_t>(state + layout.tid);
  const uint64_t pthread = memory.read(state + layout.pthread);
  return pthread != 0 ? memory.read<uint32_t>(pthread + kTidInPthread) : 0;
}

uint64_t current_frame(Memory& memory, const Layout& layout, uint64_t state) {
  const bool is_in_c_frame = layout.minor == 11 || layout.minor == 12;
  return memory.read((is_in_c_frame ? memory.read(state + layout.c_frame) : state) +
                     layout.current_frame);
}

RawFrame read_frame(Memory& memory, const Layout& layout, uint64_t address) {
  // From 3.14, the lowest bits of a reference say how it is counted.
  RawFrame frame{memory.read(address + layout.code) & ~uint64_t{3}};
  frame.instruction = layout.minor == 10 ? memory.read<uint32_t>(address + layout.instruction)
                                         : memory.read(address + layout.instruction);
  if (layout.copy_index != 0) frame.copy_index = memory.read<uint32_t>(address + layout.copy_index);
  return frame;
}

/// For 3.10 and 3.11, where the C frames are a chain of their own.
bool follow_c_frames(Memory& memory, const Layout& layout, uint64_t state, FrameChain& chain) {
  uint64_t loop = memory.read(state + layout.c_frame);
  for (uint64_t frame = current_frame(memory, layout, state); frame != 0;) {
    if (chain.size() == kMostFrames) return true;
    chain.emplace_back(read_frame(memory, layout, frame)).loop = loop;
    frame = memory.read(frame + layout.caller);
    const uint64_t outer = memory.read(loop + layout.previous_c_frame);
    if (layout.minor == 10 || frame == memory.read(outer + layout.current_frame)) loop = outer;
  }
  // Both chains must end together.
  return layout.minor == 10 ? loop == state + layout.root_c_frame
                            : memory.read(loop + layout.current_frame) == 0;
}

/// From 3.12. The last frames that are kept still need their loop, which may be much further out.
bool follow_entry_frames(Memory& memory, const Layout& layout, uint64_t state, FrameChain& chain) {
  size_t placed = 0;
  uint64_t frame = current_frame(memory, layout, state);
  for (size_t steps = 0; frame != 0 && placed < kMostFrames && steps < kMostSteps; ++steps) {
    if (memory.read<uint8_t>(frame + layout.owner) >= kOwnedByLoop) {
      for (; placed < chain.size(); ++placed) chain[placed].loop = frame;
    } else if (chain.size() < kMostFrames) {
      chain.push_back(read_frame(memory, layout, frame));
    }
    frame = memory.read(frame + layout.caller);
  }
  // Some have none if a generator has just yielded, and so has no caller.
  return placed == chain.size();
}

std::optional<FrameChain> look_at_chain(Memory::Blocks& blocks, const Layout& layout,
                                        uint64_t state, uint32_t tid) {
  Memory memory(tid, blocks);
  FrameChain chain;
  if (tid_of(memory, layout, state) != tid) return chain;
  const bool is_whole = layout.minor < 12 ? follow_c_frames(memory, layout, state, chain)
                                          : follow_entry_frames(memory, layout, state, chain);
  return is_whole && !memory.failed() ? std::optional(std::move(chain)) : std::nullopt;
}

}  // namespace

HashMap<uint32_t, uint64_t> find_threads(Memory& memory, const Layout& layout, uint64_t runtime) {
  HashMap<uint32_t, uint64_t> states;
  size_t count = 0;
  for (uint64_t interpreter = memory.read(runtime + layout.first_interpreter);
       interpreter != 0 && ++count < kMostStates;
       interpreter = memory.read(interpreter + layout.next_interpreter)) {
    for (uint64_t state = memory.read(interpreter + layout.first_thread);
         state != 0 && ++count < kMostStates; state = memory.read(state + layout.next_thread)) {
      // Until its thread starts, a state has no frame, and may have its creator's id.
      if (current_frame(memory, layout, state) != 0)
        states.try_emplace(tid_of(memory, layout, state), state);
    }
  }
  return states;
}

/// While a long chain is copied, the thread may leave it and build another in its place. The copy
/// would then join the two. So the outer frames must be the same in two looks.
std::optional<FrameChain> read_chain(Memory::Blocks& blocks, const Layout& layout, uint64_t state,
                                     uint32_t tid) {
  std::optional<FrameChain> first = look_at_chain(blocks, layout, state, tid);
  if (!first || first->empty()) return first;
  std::optional<FrameChain> chain = look_at_chain(blocks, layout, state, tid);
  if (!chain) return chain;
  const auto changed =
      std::mismatch(chain->rbegin(), chain->rend(), first->rbegin(), first->rend()).first;
  if (chain->rend() - changed > kMostNewFrames) chain.reset();
  return chain;
}

}  // namespace weft::stacks::python
