#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/units.h"
#include "capture/devices/gates.h"
#include "device/mapped_memory.h"

namespace weft {

/// Throws unless a region with a started core is there. It disturbs nothing.
device::Catalogue look_at_device(const DeviceAddress& address);

/// The control of one device: the only writer of its orders. A core that starts, or starts anew,
/// gets them too. When it is destroyed, the cores go back to keeping their newest events.
class DeviceLink {
 public:
  using GateChooser = std::function<Gates(const device::Catalogue&, const device::Core&)>;

  /// What a session does with each core's ring.
  struct Buffering {
    bool overwrite = false;
    uint64_t bytes_per_core = UINT64_MAX;
  };

  /// Orders nothing yet. Throws unless a region with a started core is there, and is free.
  DeviceLink(const DeviceAddress& address, GateChooser choose);
  DeviceLink(const DeviceLink&) = delete;
  DeviceLink& operator=(const DeviceLink&) = delete;
  ~DeviceLink();

  const DeviceAddress& address() const { return address_; }
  const device::MappedMemory& memory() const { return memory_; }
  /// As of the last `refresh`. A core that has other firmware is another object.
  const device::Catalogue& catalogue() const { return catalogue_; }
  /// The device's count of its resets.
  uint32_t boot() const { return header_.boot; }

  std::vector<uint32_t> unreadable_cores() const;

  /// Its `ticks` are 0 if a heartbeat was under way.
  format::CoreStatus status_of(const device::Core& core) const;
  format::CoreOrders orders_of(const device::Core& core) const;
  /// One of the fields of CoreOrders that need no new serial.
  template <typename Value>
  void set(const device::Core& core, size_t field_offset, Value value) const {
    memory_.store(core.orders_offset() + field_offset, value);
  }

  /// Notices cores that have come and gone.
  void refresh();
  void set_gates(GateChooser choose);

  /// Empties the rings.
  void begin_session(const Buffering& buffering);
  /// The same for those cores alone, which have lost theirs.
  void renew_session(std::span<const std::shared_ptr<const device::Core>> cores);
  /// Closes all gates to the trace, so that the rings stay as they are.
  void freeze();
  void end_session();

  /// Waits a while for the cores to take their orders. Returns those that have not.
  std::vector<std::shared_ptr<const device::Core>> await_cores();
  /// 0 until the core has been given one.
  uint32_t session_of(const device::Core& core) const { return posts_[core.number].session; }

 private:
  struct Post {
    std::shared_ptr<const device::Core> core;
    uint32_t key_seen = 0;
    uint32_t boot_seen = 0;
    uint32_t session = 0;
    uint32_t serial = 0;
  };

  bool find_cores();
  void order(Post& post);
  void order_all();

  DeviceAddress address_;
  device::MappedMemory memory_;
  format::RegionHeader header_{};
  device::Catalogue catalogue_;
  std::vector<Post> posts_;

  GateChooser choose_;
  bool has_ordered_ = false;
  Timestamp next_reopening_;
  Buffering buffering_;
  uint32_t session_ = 0;
  bool is_frozen_ = false;
};

}  // namespace weft
