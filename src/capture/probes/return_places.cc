#include "capture/probes/return_places.h"

#include "capture/probes/probe_sites.h"

namespace weft::probes {
namespace {

// For each function.
constexpr size_t kMostForeseenPlaces = 16;
constexpr size_t kMostLearnedPlaces = 16;

constexpr size_t kMostPlacesOfProcess = 4096;

/// Whether a call to `target` in `file` reaches the function, directly or by a stub.
bool reaches(symbols::Binary& file, uint64_t target, std::string_view stub, const Choice& choice) {
  return std::ranges::any_of(choice.bodies, [&](const symbols::Function& body) {
    return stub.empty() ? &file == choice.file.get() && body.address == target
                        : body.symbol == stub;
  });
}

}  // namespace

void ReturnPlaces::foresee(symbols::Binary& file, std::span<const Callee> callees) {
  constexpr std::string_view kStub = "@plt";
  if (callees.empty()) return;
  HashMap<uint64_t, std::vector<uint64_t>> calls;
  for_each_apparent_call(*file.elf, [&](uint64_t target, uint64_t after) {
    if (!file.elf->file_offset_of(target)) return;
    if (std::vector<uint64_t>& places = calls[target]; places.size() < kMostForeseenPlaces)
      places.push_back(after);
  });
  std::map<uint32_t, std::vector<uint64_t>> wanted;
  for (const auto& [target, places] : calls) {
    const symbols::Function* named = file.elf->function_at(target);
    if (named == nullptr) continue;
    const std::string_view stub = named->symbol.ends_with(kStub)
                                      ? named->symbol.substr(0, named->symbol.size() - kStub.size())
                                      : "";
    for (const Callee& callee : callees) {
      if (reaches(file, target, stub, *callee.choice))
        std::ranges::copy(places, std::back_inserter(wanted[callee.function]));
    }
  }
  for (auto& [function, places] : wanted) {
    std::ranges::sort(places);
    place(function, file, std::span(places).first(std::min(places.size(), kMostForeseenPlaces)));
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
