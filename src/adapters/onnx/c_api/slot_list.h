#pragma once

#include <atomic>
#include <memory>

namespace weft::onnx {

/// Values by key, which a signal handler may look up while they change. So a slot is never freed,
/// only used again. Changes need a lock of the caller's.
template <typename Key, typename Value>
class SlotList {
 public:
  struct Slot {
    /// Null while the slot is free.
    std::atomic<Key*> key = nullptr;
    Value value;
    Slot* next = nullptr;
  };

  Slot* first() const { return first_; }

  Slot* find(const Key* key) const {
    Slot* slot = first_;
    while (slot != nullptr && slot->key != key) slot = slot->next;
    return slot;
  }

  /// Its value is as the last user left it. It is taken once the caller sets its key.
  Slot& free_slot() {
    if (Slot* slot = find(nullptr)) return *slot;
    Slot* slot = std::make_unique<Slot>().release();
    slot->next = first_;
    first_ = slot;
    return *slot;
  }

 private:
  std::atomic<Slot*> first_ = nullptr;
};

}  // namespace weft::onnx
