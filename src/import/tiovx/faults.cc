#include "import/tiovx/faults.h"

namespace weft::tiovx {

void Faults::note(const Repair& repair, const Place& place, std::string_view detail) {
  auto fault = faults_.find(repair.words);
  if (fault == faults_.end()) {
    fault = faults_.emplace(repair.words, Fault{repair, place, std::string(detail)}).first;
  }
  ++fault->second.count;
}

void Faults::report(bool has_events) {
  for (const auto& [message, fault] : faults_) {
    const Input input(paths_[fault.place.file]);
    Repairs repairs(input, builder_);
    for (int64_t i = 0; i < fault.count; ++i) {
      repairs.note(fault.repair, fault.place.offset, fault.detail);
    }
    if (!has_events) repairs.fail_on_any();
    repairs.report();
  }
}

}  // namespace weft::tiovx
