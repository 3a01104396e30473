#include "capture/devices/device_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "capture/devices/core_feed.h"

namespace weft {
namespace {

using namespace format;

/// Tries for a sync at each end of the session, which give the drift.
constexpr int kSyncsAtAnEnd = 4;

/// A core that writes 200 MB/s must not fill its ring between two looks.
Duration period_for(uint64_t ring_bytes) {
  return std::clamp(static_cast<Duration>(5 * ring_bytes), kMillisecond / 2, 10 * kMillisecond);
}

class DeviceSource final : public SystemSource {
 public:
  DeviceSource(std::shared_ptr<DeviceLink> link, const CaptureConfig& config,
               DeviceContext context);
  DeviceSource(const DeviceSource&) = delete;
  DeviceSource& operator=(const DeviceSource&) = delete;
  ~DeviceSource() override { link_->end_session(); }

  Timestamp poll(Timestamp time) override;
  void flush() override;
  void stop() override;
  void finish() override;
  void watch_process(pid_t /*pid*/) override {}

 private:
  void look(Timestamp time);
  void admit_cores();
  void tell_of_silence(const CoreFeed& feed);
  void check_rate(const Pinger::Reading& reading);
  Timestamp sync(Timestamp time, bool at_once);
  uint64_t latest_ticks(uint64_t clock) const;
  std::string seconds(Timestamp time) const;
  const std::string& name() const { return link_->catalogue().name; }

  std::shared_ptr<DeviceLink> link_;
  DeviceContext context_;
  CoreFeed::Context feed_context_;
  /// The chunks stay on the device until the end.
  bool holds_;
  bool fills_;
  /// By the core's number.
  std::map<uint32_t, CoreFeed> feeds_;
  /// By clock.
  std::map<uint64_t, Pinger> pingers_;
  uint32_t boot_;
  /// The cores that the user has heard about.
  std::set<uint32_t> silent_;
  std::optional<Pinger::Reading> last_reading_;
  bool has_told_of_rate_ = false;
  Timestamp began_ = now();
  Timestamp next_look_;
  /// By clock, once it has stopped.
  std::optional<std::map<uint64_t, uint64_t>> final_ticks_;
};

DeviceSource::DeviceSource(std::shared_ptr<DeviceLink> link, const CaptureConfig& config,
                           DeviceContext context)
    : link_(std::move(link)),
      context_(std::move(context)),
      feed_context_{*link_, context_.clock, context_.report},
      holds_(config.devices.sink && config.devices.sink->needs_read()),
      fills_(!config.devices.sink && config.mode == BufferMode::kFill),
      boot_(link_->boot()) {
  DeviceLink::Buffering buffering{.bytes_per_core = config.buffer_bytes};
  if (const auto& sink = config.devices.sink) {
    const size_t cores = std::max<size_t>(1, link_->catalogue().cores.size());
    buffering = {holds_ && sink->circular, sink->bytes != 0 ? sink->bytes / cores : UINT64_MAX};
  }
  for (const auto& core : link_->catalogue().cores) Pinger::ping(*link_, *core, began_);
  link_->begin_session(buffering);
  for (const auto& core : link_->await_cores()) {
    context_.tell(fmt::format("core {} of {} does not answer: it hangs, or does not call weft_poll",
                              core->name, name()));
  }
  for (const uint32_t number : link_->unreadable_cores()) {
    context_.tell(fmt::format(
        "core {} of {} has not started, or its names are damaged; it is left out until it starts",
        number, name()));
  }
  look(now());
  for (int attempt = 0; attempt < kSyncsAtAnEnd; ++attempt) sync(now(), true);
  // Should we be killed, these place the events that are recovered.
  for (auto& [number, feed] : feeds_) feed.flush();
}

std::string DeviceSource::seconds(Timestamp time) const {
  return format_moment(time - context_.report.start);
}

void DeviceSource::look(Timestamp time) {
  link_->refresh();
  if (std::exchange(boot_, link_->boot()) != boot_)
    context_.tell(fmt::format("{} was reset at about {}", name(), seconds(time)));

  std::vector<std::shared_ptr<const device::Core>> wiped;
  const auto& cores = link_->catalogue().cores;
  for (auto entry = feeds_.begin(); entry != feeds_.end();) {
    CoreFeed& feed = entry->second;
    const auto found = std::ranges::lower_bound(cores, entry->first, {}, &device::Core::number);
    const bool is_there = found != cores.end() && *found == feed.core();
    if (is_there && feed.look(time)) {
      ++entry;
      continue;
    }
    feed.note_wipe(time);
    last_reading_.reset();
    if (is_there) wiped.push_back(feed.core());
    entry = feeds_.erase(entry);
  }
  if (!wiped.empty()) link_->renew_session(wiped);
  admit_cores();
  for (const auto& core : cores) Pinger::ping(*link_, *core, now());
}

void DeviceSource::tell_of_silence(const CoreFeed& feed) {
  if (!silent_.insert(feed.core()->number).second) return;
  context_.tell(
      fmt::format("{} has had no heartbeat since about {}; its events until then are kept",
                  feed.title(), seconds(feed.last_beat())));
}

/// A port's first mistake is usually in describing its timer.
void DeviceSource::check_rate(const Pinger::Reading& reading) {
  const auto last = std::exchange(last_reading_, reading);
  if (!last || last->boot != reading.boot || has_told_of_rate_) return;
  const auto declared = static_cast<double>(link_->catalogue().ticks_per_second);
  const auto ticks = static_cast<double>(static_cast<int64_t>(reading.ticks - last->ticks));
  const auto least = static_cast<double>(reading.before - last->after) / kSecond;
  const auto most = static_cast<double>(reading.after - last->before) / kSecond;
  if (ticks + 1 >= 0.98 * declared * least && ticks - 1 <= 1.02 * declared * most) return;
  has_told_of_rate_ = true;
  context_.tell(fmt::format(
      "at {}, the timer of {} ran at {:.3g} Hz, and not {:.3g}, so its times may be wrong; check "
      "ticks_per_second and timer_bits, and that its cores poll twice per wrap",
      seconds(reading.after), name(), 2 * ticks / (least + most), declared));
}

void DeviceSource::admit_cores() {
  for (const auto& core : link_->catalogue().cores) {
    if (feeds_.contains(core->number)) continue;
    const CoreStatus status = link_->status_of(*core);
    if (status.key != core->key || status.session != link_->session_of(*core)) continue;
    feeds_.try_emplace(core->number, feed_context_, core, status, context_.open_stream(0));
    ++context_.report.cores;
  }
}

/// Each clock is read through the core that beats most often. Returns when the next is due.
Timestamp DeviceSource::sync(Timestamp time, bool at_once) {
  std::map<uint64_t, CoreFeed*> liveliest;
  const auto rank = [&](const CoreFeed& feed) {
    return std::pair(time - feed.last_beat() < kSecond / 4, feed.beats());
  };
  for (auto& [number, feed] : feeds_) {
    CoreFeed*& best = liveliest[feed.clock()];
    if (best == nullptr || rank(feed) > rank(*best)) best = &feed;
  }
  std::erase_if(pingers_, [&](const auto& entry) { return !liveliest.contains(entry.first); });

  Timestamp next = kMaxTimestamp;
  for (const auto& [clock, feed] : liveliest) {
    if (time - feed->last_beat() > kSecond) continue;
    Pinger& pinger = pingers_[clock];
    if (at_once || pinger.is_due(time)) {
      if (const auto reading = pinger.measure(*link_, *feed->core(), began_)) {
        if (liveliest.size() == 1) check_rate(*reading);
        feed->add_sync(*reading);
      }
    }
    next = std::min(next, pinger.next());
  }
  return next;
}

uint64_t DeviceSource::latest_ticks(uint64_t clock) const {
  if (final_ticks_) return final_ticks_->contains(clock) ? final_ticks_->at(clock) : 0;
  uint64_t ticks = 0;
  for (const auto& [number, feed] : feeds_) {
    if (feed.clock() == clock) ticks = std::max(ticks, feed.status().ticks);
  }
  return ticks;
}

Timestamp DeviceSource::poll(Timestamp time) {
  if (time < next_look_) return next_look_;
  look(time);
  uint64_t smallest_ring = UINT32_MAX;
  for (auto& [number, feed] : feeds_) {
    if (time - feed.last_beat() > 2 * kSecond) tell_of_silence(feed);
    if (holds_) continue;
    feed.take_chunks(0, false);
    if (!fills_ || !context_.report.started) feed.release();
    smallest_ring = std::min(smallest_ring, feed.status().trace.slots * feed.core()->slot_bytes());
  }
  return next_look_ = std::min(time + period_for(smallest_ring), sync(time, false));
}

void DeviceSource::flush() {
  look(now());
  for (auto& [number, feed] : feeds_) {
    if (!holds_) feed.take_chunks(latest_ticks(feed.clock()), true);
    feed.flush();
  }
}

void DeviceSource::stop() {
  if (final_ticks_) return;
  link_->freeze();
  const auto silent = link_->await_cores();
  look(now());
  for (int attempt = 0; attempt < kSyncsAtAnEnd; ++attempt) sync(now(), true);

  std::map<uint64_t, uint64_t> ticks;
  for (auto& [number, feed] : feeds_) {
    ticks[feed.clock()] = latest_ticks(feed.clock());
    if (std::ranges::count(silent, feed.core()) != 0) {
      tell_of_silence(feed);
      feed.note_silence();
    }
    feed.flush();
  }
  final_ticks_ = std::move(ticks);
}

void DeviceSource::finish() {
  stop();
  look(now());
  for (auto& [number, feed] : feeds_) {
    feed.take_chunks(latest_ticks(feed.clock()), true);
    feed.repeat_definitions();
    feed.flush();
  }
}

}  // namespace

std::vector<std::shared_ptr<DeviceLink>> link_devices(const CaptureConfig& config,
                                                      const Announcement& announcement,
                                                      const DeviceContext& context) {
  const auto choose = [&config, &report = context.report,
                       rules = std::make_shared<Announcement>(announcement)](
                          const device::Catalogue& device, const device::Core& core) {
    Gates gates = choose_gates(device, core, config.devices, *rules);
    for (size_t i = 0; i < kMaxRules; ++i)
      report.rule_matched[i] |= rules->settings.rules[i].matched != 0;
    for (size_t i = 0; i < kMaxEngineFilters; ++i)
      report.engine_rule_matched[i] |= rules->orders.engine_filters[i].matched != 0;
    return gates;
  };

  std::vector<std::shared_ptr<DeviceLink>> links;
  std::set<std::string> names;
  for (DeviceAddress address : config.devices.addresses) {
    const device::Catalogue device = look_at_device(address);
    for (const std::string& warning : check_device_config(device, config.devices))
      context.tell(warning);
    address.name = device.name;
    for (int twin = 2; !names.insert(address.name).second; ++twin)
      address.name = fmt::format("{} #{}", device.name, twin);
    links.push_back(std::make_shared<DeviceLink>(address, choose));
    if (address.name != device.name) {
      context.tell(
          fmt::format("{} is called {} too, and so is recorded as \"{}\"; name it with "
                      "--device NAME=PATH",
                      address.path, device.name, address.name));
    }
  }
  return links;
}

std::unique_ptr<SystemSource> start_device_source(std::shared_ptr<DeviceLink> link,
                                                  const CaptureConfig& config,
                                                  const DeviceContext& context) {
  return std::make_unique<DeviceSource>(std::move(link), config, context);
}

bool rescue_device_events(const DeviceAddress& address, const DeviceContext& context,
                          const std::function<uint32_t(uint32_t)>& last_crc_of) {
  std::optional<DeviceLink> link;
  try {
    link.emplace(address, nullptr);
  } catch (const Error&) {
    return false;
  }
  CoreFeed::Context feed_context{*link, context.clock, context.report};
  for (const auto& core : link->catalogue().cores) {
    const CoreOrders orders = link->orders_of(*core);
    const CoreStatus status = link->status_of(*core);
    if (orders.key != core->key || orders.session == 0 || orders.session != status.session)
      continue;
    if (const uint32_t crc = last_crc_of(orders.source); crc != 0 && crc == orders.staged_crc)
      link->set(*core, offsetof(CoreOrders, saved), orders.staged);
    CoreFeed feed(feed_context, core, status, context.open_stream(orders.source));
    feed.take_chunks(0, true);
    feed.flush();
  }
  return true;
}

}  // namespace weft
