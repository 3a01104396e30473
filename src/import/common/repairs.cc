#include "import/common/repairs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr size_t kDetailBytes = 200;

}  // namespace

void Repairs::note(const Repair& repair, uint64_t place, std::string_view detail) {
  auto fault =
      std::ranges::find(faults_, repair.name, [](const Fault& known) { return known.repair.name; });
  if (fault == faults_.end()) fault = faults_.insert(faults_.end(), {repair});
  if (fault->count++ != 0 && place >= fault->place) return;
  fault->repair = repair;
  fault->place = place;
  fault->detail = to_utf8(detail.substr(0, kDetailBytes));
}

StringId Repairs::new_text(std::string_view bytes, uint64_t place) {
  if (is_utf8(bytes)) return builder_.text(bytes);
  note("invalid_utf8_replaced", place);
  return builder_.text(to_utf8(bytes));
}

void Repairs::note_broken_compression() {
  if (!input_.broke_off()) return;
  // Its place is unknown among lines, and is then the last.
  note("compression_broken", places_ == Places::kBytes ? input_.end_offset() : UINT64_MAX);
}

std::string Repairs::describe(const Fault& fault) const {
  std::string text = input_.name();
  if (places_ == Places::kBytes) {
    text +=
        fmt::format(": at byte {}{}", fault.place, input_.is_compressed() ? " of its content" : "");
  } else if (fault.place != UINT64_MAX) {
    text += fmt::format(":{}", fault.place);
  }
  text += fmt::format(": {}", fault.repair.words);
  if (!fault.repair.remedy.empty()) text += fmt::format("; {}", fault.repair.remedy);
  if (!fault.detail.empty()) text += fmt::format(" ({})", fault.detail);
  if (fault.count > 1) {
    text += fmt::format("; {} more like it", format_count(static_cast<uint64_t>(fault.count - 1)));
  }
  return to_utf8(text);
}

void Repairs::fail_on_any() {
  note_broken_compression();
  if (faults_.empty()) return;
  throw Error(describe(*std::ranges::min_element(faults_, {}, &Fault::place)) +
              "; no sound event is left");
}

void Repairs::report() {
  note_broken_compression();
  std::ranges::stable_sort(faults_, {}, &Fault::place);
  for (const Fault& fault : faults_) {
    builder_.count(fault.repair, fault.count);
    builder_.warn(describe(fault));
  }
  faults_.clear();
}

}  // namespace weft
