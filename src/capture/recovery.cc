#include "capture/recovery.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/number.h"
#include "base/output_file.h"
#include "base/processes.h"
#include "capture/devices/device_source.h"
#include "capture/files/block_writer.h"
#include "capture/files/notes.h"
#include "capture/ledger.h"
#include "capture/programs/capture_folder.h"
#include "capture/programs/program_source.h"
#include "capture/programs/user_folders.h"
#include "capture/switches.h"
#include "capture/system/orphans.h"
#include "capture/system/system_source.h"

namespace weft {
namespace {

using namespace format;

uint64_t number_in(const std::optional<std::string>& text) {
  return parse_as<uint64_t>(text.value_or("")).value_or(0);
}

Sync first_sync_in(const Ledger& ledger) {
  Sync sync = HostClock().first_sync();
  if (const auto text = ledger.last(Ledger::kFirstSync)) {
    std::istringstream(*text) >> sync.clock >> sync.ticks >> sync.before_ns >> sync.after_ns;
  }
  return sync;
}

/// The time in a block that holds only a kComplete note.
std::optional<Timestamp> completion_in(const File& file, const BlockHeader& header,
                                       uint64_t offset) {
  std::array<Word, 2> note{};
  std::array<std::byte, 64> stored{};
  if (header.kind != BlockKind::kNotes || header.source != kCaptureSource ||
      header.raw_bytes != sizeof note || header.stored_bytes > stored.size()) {
    return std::nullopt;
  }
  file.read_at(offset, stored);
  ZSTD_decompress(note.data(), sizeof note, stored.data(), header.stored_bytes);
  if (Head::unpack(note[0]).type != RecordType::kComplete) return std::nullopt;
  return Timestamp(static_cast<int64_t>(note[1]));
}

/// Adds to the file of a killed recorder.
class Rescue final : public BlockSink {
 public:
  explicit Rescue(const Ledger& ledger);

  void add(const EncodedBlock& block) override;
  void take(MappedBuffer buffer);
  /// Returns whether there was an instance.
  bool take_kernel_events();
  /// Returns whether it was there.
  bool take_device(const DeviceAddress& address);
  /// Returns what to tell the user, if anything.
  std::optional<std::string> finish();

 private:
  void open_file();
  void note_block(const BlockHeader& header);
  uint32_t last_crc_of(uint32_t source) const;
  void note_held_events(Notes& notes) const;

  const Ledger& ledger_;
  HostClock clock_;
  File file_;
  /// None if the user has removed the file, and so does not want the events.
  std::optional<BlockWriter> writer_;
  std::optional<std::string> failure_;
  std::map<uint32_t, BlockHeader> last_chunks_;
  uint32_t sources_ = kCaptureSource;
  Timestamp end_;
  Timestamp written_until_;
  Timestamp complete_until_;
  uint64_t events_ = 0;
};

Rescue::Rescue(const Ledger& ledger)
    : ledger_(ledger),
      clock_(first_sync_in(ledger)),
      end_(Timestamp(static_cast<int64_t>(clock_.first_sync().before_ns))) {
  open_file();
  written_until_ = end_;
  // Above those that the recorder had given out, and not written to yet.
  sources_ += 1 << 20;
}

void Rescue::open_file() {
  const auto partial = ledger_.last(Ledger::kPartial);
  const auto stem = ledger_.last(Ledger::kStem);
  if (!partial) {
    // It wrote to a pipe.
    if (!stem) return;
    try {
      OutputFile fresh(recovered_name(*stem),
                       ledger_.last(Ledger::kPrivate) ? Readers::kOwner : Readers::kUsual);
      file_ = File(fcntl(fresh.file().descriptor(), F_DUPFD_CLOEXEC, 0), fresh.partial_path());
      fresh.keep_partial();
      writer_.emplace(file_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): we must still clean up.
    }
    return;
  }

  file_ = File(open(partial->c_str(), O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
               *partial);
  struct stat status{};
  if (fstat(file_.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  std::optional<BlockHeader> last;
  const uint64_t size = scan_blocks(file_, [&](const BlockHeader& header, uint64_t offset) {
    last = header;
    complete_until_ = completion_in(file_, header, offset).value_or(complete_until_);
    note_block(header);
    if (header.kind == BlockKind::kChunks) last_chunks_[header.source] = header;
  });
  if (ftruncate(file_.descriptor(), last ? static_cast<off_t>(size) : 0) != 0) return;
  if (last) {
    writer_.emplace(file_, *last);
  } else {
    writer_.emplace(file_);
  }
}

void Rescue::note_block(const BlockHeader& header) {
  sources_ = std::max(sources_, header.source);
  // The reader finds the end of a device's chunks.
  if (header.kind == BlockKind::kChunks && header.clock <= kCounterClock)
    end_ = std::max(end_, clock_.time_of(header.clock, header.end_ticks));
}

/// A full disk must not keep us from cleaning up.
void Rescue::add(const EncodedBlock& block) {
  if (!writer_ || failure_) return;
  try {
    writer_->add(block);
    note_block(block.header);
    events_ += block.events;
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

uint32_t Rescue::last_crc_of(uint32_t source) const {
  const auto last = last_chunks_.find(source);
  return last != last_chunks_.end() ? last->second.payload_crc : 0;
}

void Rescue::take(MappedBuffer buffer) {
  // Any mode but stream: the slots stay as they are.
  const Announcement announcement{.settings{.mode = Mode::kRing},
                                  .orders{.pid_namespace = own_pid_namespace()}};
  CaptureReport report;
  const uint32_t source = load<kRelaxed>(buffer->control().source);
  ProgramSource program(std::move(buffer), source != kCaptureSource ? source : ++sources_,
                        {announcement, clock_, *this, report});
  program.check();
  stop_recording(*program.buffer(), read_ticks(kTraceClock));
  program.resume(last_crc_of(source));
  program.finish();
  if (load<kRelaxed>(program.buffer()->control().reusable) != 0) program.buffer().put_to_sleep();
  program.buffer().release(false,
                           "weft: the recorder was killed, and its events have been recovered\n");
}

bool Rescue::take_kernel_events() {
  const auto instance = ledger_.last(Ledger::kInstance);
  const SystemSources everything;
  return instance &&
         rescue_kernel_events(
             {.wanted = everything,
              .instance = *instance,
              .open_stream = [this] { return std::make_unique<SourceStream>(*this, ++sources_); },
              .tell = [](const std::string&) {},
              .count_overrun = [](uint32_t, uint64_t, Timestamp, Timestamp) {}});
}

bool Rescue::take_device(const DeviceAddress& address) {
  CaptureReport report;
  const auto open_stream = [this](uint32_t source) {
    return std::make_unique<SourceStream>(*this, source != kCaptureSource ? source : ++sources_);
  };
  return rescue_device_events(address, {clock_, report, open_stream},
                              [this](uint32_t source) { return last_crc_of(source); });
}

/// The system's events wait in the recorder's memory: until its next flush, or in ring mode, for
/// good.
void Rescue::note_held_events(Notes& notes) const {
  const auto period = ledger_.last(Ledger::kFlushPeriod);
  // A ring's recorder holds more than the system's events only after a trigger, or a program's end.
  Timestamp begin = ledger_.last(Ledger::kHeldEvents)
                        ? Timestamp(static_cast<int64_t>(clock_.first_sync().before_ns))
                        : kMaxTimestamp;
  for (const std::string& source : ledger_.all(Ledger::kSystemSource)) {
    const auto last = last_chunks_.find(static_cast<uint32_t>(number_in(source)));
    begin = std::min(begin, Timestamp(static_cast<int64_t>(last != last_chunks_.end()
                                                               ? last->second.end_ticks
                                                               : clock_.first_sync().before_ns)));
  }
  // A source that is quiet has no chunk to show that nothing of it was waiting.
  begin = std::max(begin, complete_until_);
  if (begin > end_) return;
  const Timestamp end = period ? written_until_ + static_cast<Duration>(number_in(period)) : end_;
  notes.add_loss(LossKind::kRecorderKilled, 0, begin, std::clamp(end, begin, end_));
}

std::optional<std::string> Rescue::finish() {
  if (!writer_) return std::nullopt;
  Notes notes;
  notes.add_sync(clock_.first_sync());
  notes.add_sync(clock_.sync());
  note_held_events(notes);
  notes.add_times(RecordType::kCaptureEnd, {end_});
  add(encode_notes(kCaptureSource, notes.words));
  if (failure_) return *failure_ + "; some of a killed recorder's events are lost";

  // Not the output's own name, which the next run would replace.
  const std::string path = recovered_name(ledger_.last(Ledger::kStem).value_or("trace"));
  const bool renamed = std::rename(file_.name().c_str(), path.c_str()) == 0;
  return fmt::format("recovered the recording of a killed recorder as {}, with {} from its buffers",
                     renamed ? path : file_.name(), format_count(events_, "event"));
}

std::vector<MappedBuffer> buffers_left_by(const Ledger& ledger) {
  std::vector<MappedBuffer> buffers;
  const auto add = [&](const std::vector<BufferPlace>& places, std::optional<uint64_t> recorder) {
    for (const BufferPlace& place : places) {
      try {
        MappedBuffer buffer(place);
        if (!recorder || load<kOrdered>(buffer->control().orders.recorder) == *recorder)
          buffers.push_back(std::move(buffer));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has no events to give.
      }
    }
  };
  if (const auto folder = ledger.last(Ledger::kCaptureFolder)) {
    CaptureFolder::close(*folder);
    add(look_in(open_folder(*folder), kBufferSuffix).buffers, std::nullopt);
  } else {
    for (const char* suffix : {kBufferSuffix, kPrivateSuffix}) {
      add(reusable_buffers(suffix), number_in(ledger.last(Ledger::kPid)));
    }
    if (const auto other = ledger.last(Ledger::kRuntimeFolder))
      add(reusable_buffers(kBufferSuffix, *other), number_in(ledger.last(Ledger::kPid)));
  }
  return buffers;
}

std::string rename_recording_of_board(const Ledger& ledger, const std::string& extension) {
  const std::string partial = ledger.last(Ledger::kPartial).value_or("");
  const std::string path = recovered_name(ledger.last(Ledger::kStem).value_or("trace"), extension);
  std::error_code missing;
  if (std::filesystem::is_empty(partial, missing)) unlink(partial.c_str());
  return std::rename(partial.c_str(), path.c_str()) == 0
             ? "recovered what a killed weft remote had received as " + path
             : "cleaned up after a killed weft remote, which had received nothing";
}

void end_daemons(const Ledger& ledger) {
  std::vector<std::string> daemons = ledger.all(Ledger::kDaemon);
  std::ranges::reverse(daemons);
  for (const std::string& noted : daemons) {
    pid_t pid = 0;
    int64_t start_ns = 0;
    std::istringstream(noted) >> pid >> start_ns;
    KnownProcess{pid, Timestamp(start_ns)}.end();
  }
}

void recover_from(const Ledger& ledger, std::vector<std::string>& lines) {
  if (const auto announcement = ledger.last(Ledger::kAnnouncement)) unlink(announcement->c_str());
  for (const std::string& scrap : ledger.all(Ledger::kScrap)) unlink(scrap.c_str());
  std::error_code ignored;
  for (const std::string& folder : ledger.all(Ledger::kScrapFolder))
    std::filesystem::remove_all(folder, ignored);
  if (const auto extension = ledger.last(Ledger::kFromBoard))
    return lines.push_back(rename_recording_of_board(ledger, *extension));
  end_daemons(ledger);
  Rescue rescue(ledger);
  for (MappedBuffer& buffer : buffers_left_by(ledger)) rescue.take(std::move(buffer));
  if (rescue.take_kernel_events())
    lines.push_back("removed the ftrace instance " + ledger.last(Ledger::kInstance).value_or(""));
  for (const std::string& device : ledger.all(Ledger::kDevice)) {
    const DeviceAddress address = DeviceAddress::parse(device);
    if (rescue.take_device(address)) lines.push_back("released the device at " + address.path);
  }
  if (const auto folder = ledger.last(Ledger::kCaptureFolder)) CaptureFolder::remove(*folder);
  for (std::string& line : restore_switches(ledger)) lines.push_back(std::move(line));
  lines.push_back(
      rescue.finish().value_or("cleaned up after a killed recorder, whose file is gone"));
}

}  // namespace

std::string recovered_name(const std::string& stem, std::string_view extension) {
  std::string path = fmt::format("{}-recovered{}", stem, extension);
  for (int number = 2; name_is_taken(path); ++number)
    path = fmt::format("{}-recovered-{}{}", stem, number, extension);
  return path;
}

std::string recovery_command(uid_t user) {
  return user == geteuid() ? "weft recover" : fmt::format("sudo -u '#{}' weft recover", user);
}

std::vector<std::string> recover() {
  std::vector<std::string> lines;
  for (const Ledger& ledger : Ledger::take_abandoned()) recover_from(ledger, lines);
  for (const std::string& instance : remove_orphaned_instances())
    lines.push_back(
        fmt::format("removed the ftrace instance {}, whose recorder is gone", instance));
  return lines;
}

}  // namespace weft
