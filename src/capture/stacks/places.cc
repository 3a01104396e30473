#include "capture/stacks/places.h"

#include "format/stacks.h"

namespace weft::stacks {
namespace {

/// About 10 MB of them.
constexpr size_t kMostPlaces = 32'768;

}  // namespace

Stack Places::name(const RawStack& raw, symbols::AddressSpace& space,
                   std::span<const std::string> kernel_functions) {
  limit_memory();
  calls_.frames.clear();
  calls_.registers.clear();
  calls_.complete = true;
  if (raw.registers) symbols::unwind(space, *raw.registers, raw.memory, calls_);

  Stack stack{.is_complete = calls_.complete};
  stack.places.reserve(1 + raw.kernel_addresses.size() + kernel_functions.size() +
                       calls_.frames.size());
  if (raw.is_page_fault) stack.places.push_back(kernel_place("page_fault"));
  add_kernel_frames(raw.kernel_addresses, stack);
  for (const std::string& function : kernel_functions)
    stack.places.push_back(kernel_place(function));
  for (const symbols::CodeAddress& code : calls_.frames) {
    if (stack.places.size() >= format::kMostStackDepth) {
      stack.is_complete = false;
      break;
    }
    stack.places.push_back(user_place(code));
  }
  return stack;
}

void Places::add_kernel_frames(std::span<const uint64_t> addresses, Stack& stack) {
  bool is_innermost = true;
  for (const uint64_t address : addresses) {
    if (address >= static_cast<uint64_t>(PERF_CONTEXT_MAX)) continue;
    // A return address may lie past the end of a function that ends in a call.
    const uint64_t within = std::exchange(is_innermost, false) ? address : address - 1;
    std::shared_ptr<Place>& place = kernel_places_[within];
    if (!place) place = kernel_place(kernel_names_.function_at(within));
    // Without names, one frame says all that there is to say.
    if (!place->locations.empty() || stack.places.empty()) stack.places.push_back(place);
  }
}

const std::shared_ptr<Place>& Places::kernel_place(const std::string& function) {
  std::shared_ptr<Place>& place = kernel_functions_[function];
  if (place) return place;
  place = std::make_shared<Place>(Place{kernel_});
  if (!function.empty()) place->locations.push_back({function});
  return place;
}

const std::shared_ptr<Place>& Places::user_place(const symbols::CodeAddress& code) {
  symbols::Binary* binary = code.binary;
  std::shared_ptr<Place>& place = user_places_[{binary != nullptr ? binary->id : 0, code.address}];
  if (place) return place;
  place = std::make_shared<Place>(Place{.address = code.address});
  if (binary == nullptr) return place;
  std::shared_ptr<const NamedBinary>& named = binaries_[binary->id];
  if (!named) named = std::make_shared<NamedBinary>(NamedBinary{binary->path, binary->build_id});
  place->binary = named;
  if (binary->elf) place->locations = binary->elf->locate(code.address);
  return place;
}

const std::shared_ptr<Place>& Places::source_place(const symbols::Location& location) {
  std::shared_ptr<Place>& place = source_places_[location.function + '\0' + location.file + '\0' +
                                                 std::to_string(location.line)];
  if (place) return place;
  auto file = std::make_shared<NamedBinary>(NamedBinary{.path = location.file, .is_source = true});
  return place = std::make_shared<Place>(Place{.binary = std::move(file), .locations = {location}});
}

void Places::limit_memory() {
  if (source_places_.size() >= kMostPlaces) source_places_.clear();
  if (user_places_.size() >= kMostPlaces) {
    user_places_.clear();
    binaries_.clear();
  }
  if (kernel_places_.size() >= kMostPlaces) {
    kernel_places_.clear();
    kernel_functions_.clear();
  }
}

}  // namespace weft::stacks
