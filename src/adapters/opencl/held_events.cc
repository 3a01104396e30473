#include "adapters/opencl/held_events.h"

#include <utility>

namespace weft::opencl {
namespace {

// Bounds the memory for a program that never releases its events.
constexpr size_t kMostEvents = 16384;

}  // namespace

HeldEvent& HeldEvents::add(cl_event event, bool is_task, bool hides_profiling) {
  if (events_.size() >= kMostEvents) {
    std::erase_if(events_, [&](const auto& entry) {
      const bool is_old = added_ - entry.second.serial > kMostEvents / 2;
      if (is_old) let_go(entry.second);
      return is_old;
    });
  }
  Map::iterator entry;
  if (spare_.empty()) {
    entry = events_.try_emplace(event).first;
  } else {
    spare_.back().key() = event;
    entry = events_.insert(std::move(spare_.back())).position;
    spare_.pop_back();
  }
  HeldEvent& held = entry->second;
  held.tasks.clear();
  held.is_task = is_task;
  held.hides_profiling = hides_profiling;
  held.serial = added_++;
  held.references = 1;
  return held;
}

HeldEvent* HeldEvents::find(cl_event event) {
  const auto found = events_.find(event);
  return found != events_.end() ? &found->second : nullptr;
}

void HeldEvents::release(cl_event event) {
  const auto found = events_.find(event);
  if (found == events_.end() || --found->second.references > 0) return;
  let_go(found->second);
  spare_.push_back(events_.extract(found));
}

void HeldEvents::let_go(const HeldEvent& held) {
  if (!held.is_task) return;
  for (const TaskRef own : held.tasks) {
    if (Task* task = own.get()) tasks_.let_go(*task);
  }
}

}  // namespace weft::opencl
