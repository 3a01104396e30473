#include "capture/probes/return_places.h"

#include "capture/probes/probe_sites.h"

namespace weft::probes {
namespace {

// For each function.
constexpr size_t kMostForeseenPlaces = 16;
constexpr size_t kMostLearnedPlaces = 16;

constexpr size_t kMostPlacesOfProcess = 4096;

}  // namespace

void ReturnPlaces::foresee(symbols::Binary& file, std::span<const Callee> callees) {
  std::vector<CallTarget> targets(callees.size());
  for (size_t index = 0; index < callees.size(); ++index) {
    const Choice& choice = *callees[index].choice;
    for (const symbols::Function& body : choice.bodies) {
      targets[index].symbols.insert(body.symbol);
      if (choice.file.get() == &file) targets[index].addresses.insert(body.address);
    }
  }
  const auto places = find_callers(*file.elf, targets);
  for (size_t index = 0; index < callees.size(); ++index) {
    place(callees[index].function, file,
          std::span(places[index]).first(std::min(places[index].size(), kMostForeseenPlaces)));
  }
}

void ReturnPlaces::place(uint32_t function, symbols::Binary& file,
                         std::span<const uint64_t> addresses) {
  std::map<uint64_t, uint8_t> roles;
  for (const uint64_t address : addresses) {
    if (in_files_.try_emplace({function, FileId::of(file), address}, kMaxTimestamp).second &&
        is_return_place(*file.elf, address)) {
      roles[address] = 0;
    }
  }
  if (roles.empty()) return;
  try {
    placements_.add({function, true}, file, roles, is_confined_(file));
  } catch (const Error&) {
    // The calls that return there will be marked as incomplete.
    return;
  }
  for (const auto& [address, role] : roles)
    in_files_[{function, FileId::of(file), address}] = now();
}

bool ReturnPlaces::learn(const Hit& hit) {
  if (given_up_.contains(hit.function)) return false;
  auto& known = by_process_[hit.pid];
  auto found = known.find({hit.function, hit.return_address});
  if (found == known.end()) {
    if (known.size() >= kMostPlacesOfProcess) return false;
    found = known.emplace(std::pair(hit.function, hit.return_address), place_for(hit)).first;
  }
  return found->second <= hit.time;
}

Timestamp ReturnPlaces::place_for(const Hit& hit) {
  const auto pid = static_cast<pid_t>(hit.pid);
  for (const symbols::Mapping& mapping : symbols::read_mappings(pid)) {
    if (hit.return_address < mapping.begin || hit.return_address >= mapping.end) continue;
    const CodeFile file = binaries_.open(pid, mapping);
    const auto address =
        file && file->elf
            ? file->elf->address_at(hit.return_address - mapping.begin + mapping.file_offset)
            : std::nullopt;
    if (!address) break;
    const std::tuple key(hit.function, FileId::of(*file), *address);
    if (!in_files_.contains(key)) {
      if (++learned_[hit.function] > kMostLearnedPlaces) break;
      place(hit.function, *file, {&*address, 1});
    }
    return in_files_.at(key);
  }
  return kMaxTimestamp;
}

}  // namespace weft::probes
