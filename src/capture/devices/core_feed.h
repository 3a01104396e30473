#pragma once

#include <memory>
#include <set>

#include "capture/capture_report.h"
#include "capture/chunk_splitter.h"
#include "capture/devices/link.h"
#include "capture/devices/pinger.h"
#include "capture/host_clock.h"
#include "capture/source_stream.h"
#include "device/ring_reader.h"

namespace weft {

/// Moves the chunks of one session of one core into a source of the file.
class CoreFeed {
 public:
  struct Context {
    DeviceLink& link;
    HostClock& clock;
    CaptureReport& report;
    /// The device's clocks so far, in order.
    std::vector<uint64_t> clocks;
  };

  /// The core has taken the session that `status` shows. The feed goes on from what its orders say
  /// is saved.
  CoreFeed(Context& context, std::shared_ptr<const device::Core> core,
           const format::CoreStatus& status, std::unique_ptr<SourceStream> stream);

  const std::shared_ptr<const device::Core>& core() const { return core_; }
  const format::CoreStatus& status() const { return status_; }
  uint64_t clock() const { return clock_of(status_.boot); }
  Timestamp last_beat() const { return last_beat_; }
  /// Heartbeats since the feed began.
  uint32_t beats() const { return status_.beats - first_beats_; }

  /// Reads its status. False if the session is gone.
  bool look(Timestamp time);
  void add_sync(const Pinger::Reading& reading);

  /// The open one too. The timer has shown `alive_ticks`, with its scopes still open; with
  /// `is_last`, that is worth a piece even if there is no news.
  void take_chunks(uint64_t alive_ticks, bool is_last);
  /// The core may write over what is in the file, so a killed recorder takes no event with it.
  void release();
  void flush();
  void repeat_definitions() { stream_->repeat_definitions(); }

  void note_wipe(Timestamp time);
  void note_silence();
  /// "core nsp0 of npu0"
  std::string title() const;

 private:
  uint64_t clock_of(uint64_t boot) const;
  uint64_t define_clock(uint64_t boot);
  void take(const device::RingReader::Chunk& chunk, uint64_t alive_ticks, bool is_last);
  std::string place() const { return "on " + title(); }

  Context& context_;
  std::shared_ptr<const device::Core> core_;
  std::unique_ptr<SourceStream> stream_;
  format::CoreStatus status_;
  uint32_t session_;
  uint32_t first_chunk_;
  uint32_t first_beats_;
  device::RingReader reader_;
  /// Those before it are in the file.
  uint32_t flushed_chunk_;

  ChunkSplitter splitter_;
  uint32_t split_chunk_;
  size_t words_to_skip_;
  bool has_chunks_ = false;
  bool has_loss_after_reset_ = false;
  std::set<uint64_t> defined_clocks_;
  uint64_t batch_clock_ = 0;

  Timestamp began_ = now();
  Timestamp last_look_ = began_;
  Timestamp last_beat_ = began_;
  /// All before this has been taken.
  Timestamp taken_until_ = began_;
};

}  // namespace weft
