#include "import/xrt/aie/event_names.h"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace weft::xrt::aie {
namespace {

using Names = std::span<const std::string_view>;

constexpr auto kCoreFrom22 = std::to_array<std::string_view>({"GROUP_STALL",
                                                              "MEMORY_STALL",
                                                              "STREAM_STALL",
                                                              "CASCADE_STALL",
                                                              "LOCK_STALL",
                                                              "DEBUG_HALTED",
                                                              "ACTIVE",
                                                              "DISABLED",
                                                              "ECC_ERROR_STALL",
                                                              "ECC_SCRUBBING_STALL",
                                                              "GROUP_PROGRAM_FLOW",
                                                              "INSTR_EVENT_0",
                                                              "INSTR_EVENT_1",
                                                              "INSTR_CALL",
                                                              "INSTR_RETURN",
                                                              "INSTR_VECTOR",
                                                              "INSTR_LOAD",
                                                              "INSTR_STORE",
                                                              "INSTR_STREAM_GET",
                                                              "INSTR_STREAM_PUT",
                                                              "INSTR_CASCADE_GET",
                                                              "INSTR_CASCADE_PUT",
                                                              "INSTR_LOCK_ACQUIRE_REQ",
                                                              "INSTR_LOCK_RELEASE_REQ"});

constexpr auto kFirstDmaEvents = std::to_array<std::string_view>(
    {"START_BD", "FINISHED_BD", "GO_TO_IDLE", "STALLED_LOCK_ACQUIRE"});
constexpr auto kMlInputEvents =
    std::to_array<std::string_view>({"START_TASK", "FINISHED_BD", "FINISHED_TASK", "STALLED_LOCK",
                                     "STREAM_STARVATION", "MEMORY_BACKPRESSURE"});
constexpr auto kMlOutputEvents =
    std::to_array<std::string_view>({"START_TASK", "FINISHED_BD", "FINISHED_TASK", "STALLED_LOCK",
                                     "STREAM_BACKPRESSURE", "MEMORY_STARVATION"});

/// The number at which each family of events begins in a module; 0 if it has none.
struct Families {
  int64_t ports = 0;
  int64_t dma = 0;
  int64_t conflicts = 0;
  int64_t banks = 0;
};

Families families_of(Module module, int64_t generation) {
  const bool is_first = generation == 1;
  const bool is_ml = generation >= 2 && generation <= 4;
  switch (module) {
    case Module::kCore: return {.ports = 74};
    case Module::kMemory:
      return {.dma = is_first ? 21 : is_ml ? 19 : 0, .conflicts = 77, .banks = 8};
    case Module::kMemoryTile: return generation > 4 ? Families() : Families{79, 21, 112, 16};
    case Module::kInterface:
      return is_first ? Families{74, 12} : is_ml ? Families{77, 14} : Families();
  }
  return {};
}

/// The position of an event within a family of `size`.
std::optional<size_t> place_in(int64_t first, size_t size, int64_t number) {
  if (first == 0 || number < first || number - first >= static_cast<int64_t>(size)) {
    return std::nullopt;
  }
  return static_cast<size_t>(number - first);
}

}  // namespace

std::string name_of(Event event, int64_t generation) {
  const auto [module, number] = event;
  if (number == 1) return "TRUE";
  if (const auto at = place_in(5, 2, number)) return fmt::format("PERF_CNT_{}", *at);
  if (const auto at = place_in(module == Module::kCore ? 22 : 0, kCoreFrom22.size(), number)) {
    return std::string(kCoreFrom22[*at]);
  }

  const Families families = families_of(module, generation);
  if (const auto at = place_in(families.ports, 32, number)) {
    constexpr std::array kStates = {"IDLE", "RUNNING", "STALLED", "TLAST"};
    return fmt::format("PORT_{}_{}", kStates[*at % 4], *at / 4);
  }
  if (const auto at = place_in(families.conflicts, static_cast<size_t>(families.banks), number)) {
    return fmt::format("CONFLICT_DM_BANK_{}", *at);
  }
  // Each comes for two input channels, and then for two output channels.
  const Names inputs = generation == 1 ? Names(kFirstDmaEvents) : kMlInputEvents;
  const Names outputs = generation == 1 ? Names(kFirstDmaEvents) : kMlOutputEvents;
  if (const auto at = place_in(families.dma, 4 * inputs.size(), number)) {
    const bool is_input = *at % 4 < 2;
    return fmt::format("DMA_{}_{}{}_{}", is_input ? "S2MM" : "MM2S",
                       module == Module::kMemoryTile ? "SEL" : "", *at % 2,
                       (is_input ? inputs : outputs)[*at / 4]);
  }
  return fmt::format("EVENT_{}", number);
}

StallKind stall_kind_of(Event event) {
  constexpr std::array kFrom23 = {StallKind::kMemory, StallKind::kStream, StallKind::kStream,
                                  StallKind::kLock};
  const auto at = place_in(event.module == Module::kCore ? 23 : 0, kFrom23.size(), event.number);
  return at ? kFrom23[*at] : StallKind::kUnknown;
}

}  // namespace weft::xrt::aie
