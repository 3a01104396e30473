#include "capture/devices/link.h"

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "base/error.h"

namespace weft {
namespace {

using namespace format;

/// A core polls ten times a second, or it is taken to hang.
constexpr Duration kCorePatience = kSecond;
constexpr uint32_t kLeastSlots = 2;

/// Unlike whatever an earlier host has left in the region, and never 0.
uint32_t fresh_number() { return std::random_device()() | 1; }

void require_a_core(const device::Catalogue& catalogue, const DeviceAddress& address) {
  if (catalogue.cores.empty())
    throw Error("no core of " + address.path +
                " has started; has weft_core_start returned true on one?");
}

}  // namespace

device::Catalogue look_at_device(const DeviceAddress& address) {
  const device::MappedMemory memory(address.path, address.offset, address.size,
                                    device::MappedMemory::kLook);
  device::Catalogue catalogue = device::read_catalogue(memory, address.name);
  require_a_core(catalogue, address);
  return catalogue;
}

DeviceLink::DeviceLink(const DeviceAddress& address, GateChooser choose)
    : address_(address),
      memory_(address.path, address.offset, address.size, device::MappedMemory::kControl),
      header_(memory_.load<RegionHeader>(0)),
      catalogue_(device::Catalogue::of(header_, address.name)),
      choose_(std::move(choose)) {
  find_cores();
  require_a_core(catalogue_, address);
}

DeviceLink::~DeviceLink() {
  find_cores();
  for (const auto& core : catalogue_.cores) {
    set(*core, offsetof(CoreOrders, key), uint32_t{0});
    set(*core, offsetof(CoreOrders, serial), fresh_number());
  }
}

CoreStatus DeviceLink::status_of(const device::Core& core) const {
  // The core writes its session and serial last, and a ring's lap before its next.
  const auto first = memory_.load<CoreStatus>(core.status_offset);
  auto status = memory_.load<CoreStatus>(core.status_offset);
  status.serial = first.serial;
  status.session = first.session;
  const auto beats = memory_.load<uint32_t>(core.status_offset + offsetof(CoreStatus, beats));
  if (first.beats != beats || beats % 2 != 0) status.ticks = 0;
  return status;
}

std::vector<uint32_t> DeviceLink::unreadable_cores() const {
  std::vector<uint32_t> numbers;
  for (uint32_t number = 0; number < posts_.size(); ++number) {
    if (!posts_[number].core) numbers.push_back(number);
  }
  return numbers;
}

CoreOrders DeviceLink::orders_of(const device::Core& core) const {
  return memory_.load<CoreOrders>(core.orders_offset());
}

/// Returns whether any has come or gone.
bool DeviceLink::find_cores() {
  if (now() >= next_reopening_ && memory_.is_replaced()) {
    next_reopening_ = now() + kSecond / 10;
    if (memory_.reopen()) posts_.clear();
  }
  auto header = memory_.load<RegionHeader>(0);
  // Amid a reset, or past saving: the cores' own keys tell which.
  if (header.version <= kRegionVersion && device::is_sound(header, address_.path)) {
    if (header.cores != header_.cores || header.core_bytes != header_.core_bytes) posts_.clear();
    header_ = header;
    catalogue_.firmware = device::Catalogue::of(header, "").firmware;
    catalogue_.ticks_per_second = header.ticks_per_second;
  } else if (posts_.empty()) {
    return false;
  }

  bool changed = posts_.empty();
  posts_.resize(header_.cores);
  for (uint32_t number = 0; number < posts_.size(); ++number) {
    Post& post = posts_[number];
    const auto [key, boot] = memory_.load<std::array<uint32_t, 2>>(header_.offset_of(number));
    // A reset mends damaged names.
    if (key == post.key_seen && (post.core || boot == post.boot_seen)) continue;
    post = {device::read_core(memory_, header_, number), key, boot};
    if (post.core && (!post.core->is_intact || post.core->key != key)) post.core = nullptr;
    changed = true;
  }
  if (!changed) return false;
  catalogue_.cores.clear();
  for (const Post& post : posts_) {
    if (post.core) catalogue_.cores.push_back(post.core);
  }
  return true;
}

void DeviceLink::refresh() {
  const size_t known = catalogue_.cores.size();
  // Whatever took cores away may have restarted the timer, and a session names the clock.
  if (find_cores() && catalogue_.cores.size() <= known && session_ != 0) session_ = fresh_number();
  for (Post& post : posts_) {
    if (has_ordered_ && post.core &&
        (post.serial == 0 || orders_of(*post.core).key != post.core->key))
      order(post);
  }
}

void DeviceLink::order(Post& post) {
  const device::Core& core = *post.core;
  Gates gates = choose_(catalogue_, core);
  for (uint8_t& gate : gates) {
    if (is_frozen_ && (gate & kLiveGate) == 0) gate = kClosedGate;
  }
  memory_.write(core.wanted_gates_offset(), std::as_bytes(std::span(gates)));
  if (post.session == 0) {
    post.session = session_;
    set(core, offsetof(CoreOrders, released), uint32_t{0});
    set(core, offsetof(CoreOrders, source), uint32_t{0});
    set(core, offsetof(CoreOrders, saved), uint64_t{0});
  }
  set(core, offsetof(CoreOrders, overwrite), uint32_t{buffering_.overwrite});
  set(core, offsetof(CoreOrders, slots),
      static_cast<uint32_t>(std::clamp<uint64_t>(buffering_.bytes_per_core / core.slot_bytes(),
                                                 kLeastSlots, UINT32_MAX)));
  set(core, offsetof(CoreOrders, session), post.session);
  set(core, offsetof(CoreOrders, key), core.key);
  set(core, offsetof(CoreOrders, serial), post.serial = fresh_number());
}

void DeviceLink::order_all() {
  has_ordered_ = true;
  find_cores();
  for (Post& post : posts_) {
    if (post.core) order(post);
  }
}

void DeviceLink::set_gates(GateChooser choose) {
  choose_ = std::move(choose);
  order_all();
}

void DeviceLink::begin_session(const Buffering& buffering) {
  buffering_ = buffering;
  session_ = fresh_number();
  is_frozen_ = false;
  for (Post& post : posts_) post.session = 0;
  order_all();
}

void DeviceLink::renew_session(std::span<const std::shared_ptr<const device::Core>> cores) {
  session_ = fresh_number();
  for (Post& post : posts_) {
    if (std::ranges::count(cores, post.core) == 0) continue;
    post.session = 0;
    order(post);
  }
}

void DeviceLink::freeze() {
  is_frozen_ = true;
  order_all();
}

void DeviceLink::end_session() {
  session_ = 0;
  is_frozen_ = false;
  for (Post& post : posts_) post.session = 0;
  order_all();
}

std::vector<std::shared_ptr<const device::Core>> DeviceLink::await_cores() {
  for (const Timestamp limit = now() + kCorePatience;;
       std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    refresh();
    std::vector<std::shared_ptr<const device::Core>> silent;
    for (const Post& post : posts_) {
      if (post.core && status_of(*post.core).serial != post.serial) silent.push_back(post.core);
    }
    if (silent.empty() || now() >= limit) return silent;
  }
}

}  // namespace weft
