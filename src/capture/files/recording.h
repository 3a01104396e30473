#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "capture/capture_report.h"
#include "capture/files/block_writer.h"
#include "capture/files/definitions.h"
#include "capture/files/destination.h"
#include "capture/files/history.h"
#include "capture/files/notes.h"
#include "capture/host_clock.h"
#include "capture/ledger.h"
#include "config/capture_config.h"

namespace weft {

/// The files of a capture. Blocks go to the output as they come; in ring mode, and until the
/// start, they are held in a History instead. Each file that it makes can be read alone.
class Recording final : public BlockSink {
 public:
  Recording(const CaptureConfig& config, Destination& destination, HostClock& clock, Ledger& ledger,
            CaptureReport& report);

  uint32_t new_source() { return ++sources_; }
  uint32_t new_system_source() { return *system_sources_.insert(new_source()).first; }

  void add(const EncodedBlock& block) override;
  size_t batch_bytes() const override;
  void keep_definition(uint32_t source, std::span<const format::Word> note) override;
  void keep_sync(uint32_t source, const format::Sync& sync) override;
  void repeat_definitions(uint32_t source) override;
  void close_source(uint32_t source) noexcept override;

  /// For a recording that had to wait: what is before `time` is left out.
  void start(Timestamp time);
  void keep_until(Timestamp time) { early_end_ = time; }
  /// Every event before `time` has been added.
  void note_complete(Timestamp time);
  void note_clock();
  /// By source: since when a library keeps its events back. A snapshot that is made now lacks them.
  void set_deferrals(std::map<uint32_t, Timestamp> deferrals) { deferrals_ = std::move(deferrals); }
  void trim_history(std::optional<Timestamp> needed_from);

  /// Each of these writes a numbered file, and returns its number. A snapshot of a stretch is for
  /// ring mode only.
  uint32_t write_snapshot(Timestamp from, Timestamp to, Timestamp trigger,
                          const std::string& reason);
  uint32_t write_copy();
  uint32_t rotate();
  std::string path_of(uint32_t number) const { return destination_.path_of(number); }

  /// Now is a good time for `rotate`; or else `add` does it when it must, amid the events.
  bool wants_rotation() const;
  bool has_reached_cap() const { return report_.reached_cap; }

  /// From here on, blocks go to the output in any mode.
  void release_history();
  void finish(Timestamp end);

 private:
  struct Source {
    Definitions definitions;
    bool closed = false;
  };

  Notes opening_notes(Timestamp start) const;
  void write_opening(BlockSink& writer, const Notes& notes);
  void write_closing(BlockSink& writer, Timestamp start, Timestamp end);
  void write_deferrals(BlockSink& writer, Timestamp from, Timestamp to);
  void write_definitions(BlockSink& writer, uint32_t source);
  void write_notes(BlockSink& writer, uint32_t source, const Notes& notes);

  void write(const EncodedBlock& block);
  bool is_over_limit(const EncodedBlock& block);
  void write_history();
  Notes forgotten_events(Timestamp from) const;
  uint32_t end_part();

  const CaptureConfig& config_;
  Destination& destination_;
  HostClock& clock_;
  Ledger& ledger_;
  CaptureReport& report_;
  std::string boot_id_;

  uint32_t sources_ = format::kCaptureSource;
  std::set<uint32_t> system_sources_;
  std::map<uint32_t, Source> known_;

  bool holding_;
  bool has_held_events_ = false;
  History history_;
  std::optional<Timestamp> late_start_;
  std::optional<Timestamp> early_end_;
  std::map<uint32_t, Timestamp> deferrals_;

  BlockWriter writer_;
  Timestamp part_start_;
  uint64_t opening_bytes_ = 0;
  uint64_t system_bytes_ = 0;
};

}  // namespace weft
