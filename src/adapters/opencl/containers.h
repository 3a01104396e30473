// Containers that stop allocating once they have grown. None is thread-safe.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <forward_list>
#include <utility>
#include <vector>

namespace weft::opencl {

/// A list through the `previous` and `next` of its items. An item's `list` is the one that it is
/// in.
template <class Item>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  Item* front() const { return front_; }
  Item* back() const { return back_; }
  size_t size() const { return size_; }

  void push_back(Item& item) {
    item.list = this;
    item.previous = back_;
    item.next = nullptr;
    (back_ != nullptr ? back_->next : front_) = &item;
    back_ = &item;
    ++size_;
  }

  void remove(Item& item) {
    (item.previous != nullptr ? item.previous->next : front_) = item.next;
    (item.next != nullptr ? item.next->previous : back_) = item.previous;
    item.list = nullptr;
    --size_;
  }

 private:
  Item* front_ = nullptr;
  Item* back_ = nullptr;
  size_t size_ = 0;
};

/// Items that are used again, as they were given back. None is ever freed or moved, so a stale
/// pointer can still be checked.
template <class Item>
class Pool {
 public:
  Item& take() {
    if (spare_ == nullptr) [[unlikely]] {
      for (Item& fresh : blocks_.emplace_front()) give_back(fresh);
    }
    Item& item = *spare_;
    spare_ = item.next;
    return item;
  }

  void give_back(Item& item) {
    item.next = spare_;
    spare_ = &item;
  }

  /// Of those in use, and the others.
  bool any_of(auto test) const {
    return std::ranges::any_of(blocks_,
                               [&](const auto& block) { return std::ranges::any_of(block, test); });
  }

 private:
  // Side by side, so that a pass over a long queue seldom misses the cache.
  std::forward_list<std::array<Item, 128>> blocks_;
  Item* spare_ = nullptr;
};

/// A pointer for each of a few handles. They lie side by side, since a program's own work empties
/// the cache between two commands, and a hash table's nodes then cost a miss each.
template <class Handle, class Value>
class HandleMap {
 public:
  /// Null if there is none.
  Value* find(Handle handle) {
    const auto entry = place_of(handle);
    return entry != entries_.end() && entry->first == handle ? entry->second : nullptr;
  }

  void set(Handle handle, Value* value) {
    erase(handle);
    entries_.emplace(place_of(handle), handle, value);
  }

  void erase(Handle handle) {
    if (find(handle) != nullptr) entries_.erase(place_of(handle));
  }

 private:
  using Entry = std::pair<Handle, Value*>;

  auto place_of(Handle handle) {
    return std::ranges::lower_bound(entries_, handle, {}, &Entry::first);
  }

  std::vector<Entry> entries_;
};

}  // namespace weft::opencl
