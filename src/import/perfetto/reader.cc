#include "import/perfetto/reader.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>

#include "base/parallel.h"
#include "base/text.h"
#include "import/perfetto/machine.h"
#include "import/perfetto/packet_source.h"
#include "import/perfetto/ucp.h"

namespace weft::pftrace {
namespace {

constexpr size_t kMostMachines = 64;
/// Room for the first packet: a bundle or a compressed batch is at most half of this.
constexpr size_t kHeadBytes = kMiB;

using Foresights = std::map<uint32_t, Foresight>;

/// One reading of a file, from front to back.
class Pass {
 public:
  Pass(const std::string& path, Foresights& foresights, TraceBuilder& builder)
      : input_(path),
        repairs_(input_, builder),
        context_(builder, repairs_),
        foresights_(foresights) {}

  /// Returns whether a clock or track was explained only after an event had needed it.
  bool read_packets() {
    PacketSource source(input_);
    run_pipeline<Batch>([&](Batch& batch) { return batch.take(source); },
                        [](Batch& batch) { batch.decode(false); },
                        [&](Batch& batch) {
                          for (join(batch); batch.has_more(); join(batch)) batch.decode(true);
                        });
    bool came_late = false;
    for (auto& [id, machine] : machines_) {
      came_late |= foresights_[id].clocks.settle();
      came_late |= machine.had_late_descriptor();
    }
    return came_late;
  }

  void finish() {
    const bool has_vendor_fields = finish_machines();
    if (!context_.has_events()) repairs_.fail_on_any();
    std::vector<FlowStep> steps = context_.finish();
    repairs_.report();
    const bool is_export = context_.export_marks.is_export();
    if (!is_export) rebuild_ucp_tasks(steps, has_vendor_fields, input_.name(), context_.builder);
    add_flows(std::move(steps), context_.builder);
    if (is_export) context_.export_marks.restore(context_.builder, input_.name());
  }

 private:
  void join(Batch& batch) {
    check_expansion(input_.name(), file_bytes_, expanded_bytes_ += batch.expanded_bytes);
    for (const Packet& packet : batch.packets) {
      context_.place = packet.place;
      try {
        machine(packet.machine).read(packet, batch);
      } catch (const BadPacket& bad) {
        context_.note(bad.repair, bad.detail);
      }
    }
    context_.place = batch.place;
    if (batch.damage) note(*batch.damage);
  }

  void note(Damage damage) {
    constexpr Repair kTooMuch = "event_beyond_limit";
    switch (damage) {
      case Damage::kData: return context_.note_damage("damaged_data");
      case Damage::kCut: return context_.note_cut();
      case Damage::kHugePacket: return context_.note_damage(kTooMuch, "a packet of over 64 MiB");
      case Damage::kCompressedData:
        return context_.note_damage("damaged_data", "in compressed packets");
      case Damage::kHugeExpansion:
        return context_.note(kTooMuch, "compressed packets that expand to 64 MiB or more");
      case Damage::kCompressedTwice:
        return context_.note(kTooMuch, "compressed packets within compressed packets");
    }
  }

  Machine& machine(uint32_t id) {
    if (latest_ != nullptr && id == latest_id_) [[likely]] {
      return *latest_;
    }
    if (machines_.size() == kMostMachines && !machines_.contains(id)) {
      throw BadPacket{"event_beyond_limit", "more than 64 machines"};
    }
    latest_id_ = id;
    latest_ = &machines_.try_emplace(id, context_, foresights_[id]).first->second;
    return *latest_;
  }

  /// Returns whether any has a vendor's statistics.
  bool finish_machines() {
    MachinePlace place;
    bool has_vendor_fields = false;
    for (auto& [id, machine] : machines_) {
      if (id == machines_.begin()->first) {
        context_.builder.time_base() = foresights_[id].clocks.time_base();
      } else {
        const std::string name = "machine " + std::to_string(id);
        place.prefix = name + " ";
        context_.add_metadata("first CPU of " + name, std::to_string(place.first_cpu));
      }
      const Machine::Outcome outcome = machine.finish(place);
      place.first_cpu += outcome.cpus;
      has_vendor_fields |= outcome.has_vendor_fields;
    }
    if (machines_.size() > 1) {
      context_.builder.count("machine_not_aligned", std::ssize(machines_) - 1);
      context_.builder.warn(to_utf8(input_.name()) + " holds " + std::to_string(machines_.size()) +
                            " machines; the times of each are by its own clock");
    }
    machines_.clear();
    return has_vendor_fields;
  }

  Input input_;
  uint64_t file_bytes_ = std::filesystem::file_size(input_.name());
  uint64_t expanded_bytes_ = 0;
  Repairs repairs_;
  Context context_;
  Foresights& foresights_;
  std::map<uint32_t, Machine> machines_;
  Machine* latest_ = nullptr;
  uint32_t latest_id_ = 0;
};

bool recognises(Candidate& candidate) {
  Input input(candidate.path);
  return looks_like_trace(input.peek(kHeadBytes));
}

// Holding events back for a snapshot or descriptor that may never come would cost every file
// memory. The few files that need it are read twice.
void read(Reading& reading, TraceBuilder& builder) {
  Foresights foresights;
  {
    Pass first(reading.paths.front(), foresights, builder);
    if (!first.read_packets()) return first.finish();
  }
  builder = TraceBuilder();
  Pass second(reading.paths.front(), foresights, builder);
  second.read_packets();
  second.finish();
}

}  // namespace
}  // namespace weft::pftrace

namespace weft::perfetto {

ImportFormat import_format() { return {"Perfetto", pftrace::recognises, pftrace::read}; }

}  // namespace weft::perfetto
