#include "control/messages.h"

#include <set>

#include "base/error.h"
#include "base/text.h"

namespace weft::control {

constexpr size_t kMostFilesListed = 1000;

// The protocol's enums are in the order of ours, after a first value for "unspecified".
v1::DeviceStatus::State describe(ServedDevice::State state) {
  return static_cast<v1::DeviceStatus::State>(1 + static_cast<int>(state));
}

void fill_status(const ServedDevice& device, v1::DeviceStatus& status) {
  status.set_qid(device.qid());
  DeviceAddress unnamed = device.address();
  unnamed.name.clear();
  status.set_address(to_utf8(unnamed.text()));
  const auto [state, sink, problems] = device.status();
  status.set_state(describe(state));
  status.set_sink(sink);
  for (const std::string& problem : problems) status.add_problems(to_utf8(problem));
  try {
    status.set_name(to_utf8(look_at_device(device.address()).name));
  } catch (const Error& error) {
    status.add_problems(to_utf8(error.what()));
  }
  const std::vector<TraceFolder::Entry> files = device.folder().files();
  for (const auto& entry : std::span(files).last(std::min(files.size(), kMostFilesListed))) {
    v1::DeviceStatus::File& file = *status.add_files();
    file.set_name(entry.name);
    file.set_bytes(entry.bytes);
  }
}

void add_lines(ServedDevice::Follower& follower, v1::LogBatch& batch) {
  for (const LogLine& log : follower.read()) {
    v1::LogBatch::Line& line = *batch.add_lines();
    line.set_qid(follower.qid());
    line.set_core(log.core);
    line.set_device_ns(log.device_ns);
    line.set_source(log.source);
    line.set_level(std::string(log.level));
    line.set_message(log.message);
    line.set_follows_gap(log.follows_gap);
  }
}

v1::ListReply::Device describe(const device::Catalogue& catalogue) {
  v1::ListReply::Device listed;
  listed.set_name(to_utf8(catalogue.name));
  listed.set_firmware(catalogue.firmware);
  listed.set_ticks_per_second(catalogue.ticks_per_second);
  listed.set_timer_bits(catalogue.timer_bits);
  listed.set_trace_bytes(catalogue.trace_bytes());
  for (const auto& core : catalogue.cores) {
    v1::ListReply::Core& entry = *listed.add_cores();
    entry.set_name(core->name);
    entry.set_subsystem(catalogue.subsystem_of(*core));
    std::set<std::string> sources;
    std::set<std::tuple<std::string, std::string, format::SiteState>> events;
    for (const device::Site& site : core->sites) {
      if (site.is_log()) {
        sources.insert(site.category);
      } else {
        events.emplace(site.category, site.name, site.state);
      }
    }
    entry.mutable_log_sources()->Add(sources.begin(), sources.end());
    for (const auto& [category, name, state] : events) {
      v1::ListReply::Event& event = *entry.add_events();
      event.set_category(category);
      event.set_name(name);
      event.set_state(static_cast<v1::ListReply::Event::State>(1 + static_cast<int>(state)));
    }
  }
  return listed;
}

}  // namespace weft::control
