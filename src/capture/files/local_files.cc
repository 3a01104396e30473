#include "capture/files/local_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "capture/files/block_writer.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kDefaultSnapshots = 32;

/// The system's events tell of other users' programs, and so does a recording of the whole system.
Readers readers_of(const CaptureConfig& config, bool is_system_wide) {
  const SystemSources& wanted = config.system;
  const bool from_kernel =
      wanted.sched || wanted.irq || wanted.lifetimes || wanted.power || !wanted.tracepoints.empty();
  const bool polled = wanted.memory || wanted.process_memory || wanted.cpu_load ||
                      wanted.cpu_frequency || wanted.temperature || wanted.devfreq ||
                      !wanted.files.empty();
  return is_system_wide || from_kernel || polled ? Readers::kOwner : Readers::kUsual;
}

}  // namespace

LocalFiles::LocalFiles(const CaptureConfig& config, std::string path, const Ledger& ledger,
                       bool is_system_wide)
    : path_(std::move(path)),
      stem_(stem_of(config.output)),
      ledger_(ledger),
      readers_(readers_of(config, is_system_wide)),
      is_service_(config.part_bytes || config.keep),
      // A recording that is converted never takes the place of `path`.
      may_meet_last_part_(path_ == config.output),
      numbered_(config.output, config.part_bytes.has_value()),
      // The output is the last of the parts.
      parts_{.keep = config.keep ? *config.keep - 1 : SIZE_MAX},
      snapshots_{.keep = config.keep.value_or(kDefaultSnapshots)} {
  ledger_.note(Ledger::kStem, fs::absolute(stem_));
  if (readers_ == Readers::kOwner) ledger_.note(Ledger::kPrivate, "");
  if (config.keep) numbered_.adopt_existing(parts_, snapshots_);
  open_output();
  if (config.part_bytes && !output_->is_regular())
    throw UsageError("--max-size needs an ordinary file as the output");
}

void LocalFiles::open_output() {
  const std::string earlier = output_ ? output_->partial_path() : "";
  output_.reset();
  output_ = std::make_unique<OutputFile>(path_, readers_, [&](const std::string& partial) {
    if (partial != earlier) ledger_.note(Ledger::kPartial, fs::absolute(partial));
  });
}

void LocalFiles::write(std::span<const std::byte> block) {
  output_->file().write(block);
  if (block.size() >= sizeof last_header_)
    std::memcpy(&last_header_, block.data(), sizeof last_header_);
}

void LocalFiles::hasten() {
  sync_file_range(output_->file().descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void LocalFiles::number_earlier_last_part() {
  if (!std::exchange(may_meet_last_part_, false)) return;
  // What a link leads to stays where it is, until the new output replaces it.
  const std::string& earlier = output_->final_path();
  const auto number =
      earlier == path_ ? numbered_.add_last_part(earlier) : numbered_.copy_last_part(earlier);
  if (number) numbered_.add_to(parts_, *number);
}

uint32_t LocalFiles::next_number() const {
  NumberedFiles ahead = numbered_;
  if (may_meet_last_part_ && ahead.is_last_part(output_->final_path())) ahead.next_number();
  return ahead.next_number();
}

uint32_t LocalFiles::end_part() {
  number_earlier_last_part();
  const uint32_t number = numbered_.add(*output_, last_header_, format::Label::kPart);
  has_parts_ = true;
  numbered_.add_to(parts_, number);
  open_output();
  return number;
}

uint32_t LocalFiles::add_snapshot(bool copies_output, const std::function<void(BlockSink&)>& fill) {
  OutputFile file(stem_ + "-snapshot.weft", readers_);
  if (std::exchange(snapshot_partial_, file.partial_path()) != file.partial_path())
    ledger_.note(Ledger::kScrap, fs::absolute(file.partial_path()));
  BlockWriter writer(file.file());
  if (copies_output) {
    const File& original = output_->file();
    scan_blocks(original, [&](const format::BlockHeader& header, uint64_t offset) {
      EncodedBlock block{header, std::vector<std::byte>(header.stored_bytes)};
      original.read_at(offset, block.payload);
      writer.add(block);
    });
  }
  fill(writer);
  number_earlier_last_part();
  const uint32_t number = numbered_.add(file, writer.last_header(), format::Label::kSnapshot);
  numbered_.add_to(snapshots_, number);
  return number;
}

bool LocalFiles::ends_with_a_part() const {
  // An output that is a link may lead to another file system, from where it cannot get a number.
  struct stat output{};
  struct stat folder{};
  return (is_service_ || has_parts_) && can_split() &&
         stat(fs::absolute(output_->final_path()).parent_path().c_str(), &output) == 0 &&
         stat(fs::absolute(stem_).parent_path().c_str(), &folder) == 0 &&
         output.st_dev == folder.st_dev;
}

void LocalFiles::commit() {
  if (ends_with_a_part()) numbered_.label_as_last_part(output_->file(), last_header_);
  number_earlier_last_part();
  output_->commit();
}

void LocalFiles::commit_beside_conversion() {
  if (!ends_with_a_part()) return;
  last_part_ = numbered_.add(*output_, last_header_, format::Label::kLastPart);
  numbered_.trim(parts_);
}

std::string LocalFiles::abandon() {
  // It failed between two parts.
  if (!output_) return "";
  output_->keep_partial();
  return "; what was recorded until then is in " + output_->partial_path();
}

std::vector<std::string> LocalFiles::describe() const {
  std::vector<std::string> lines;
  const auto add = [&](const NumberedFiles::Series& series, std::string_view noun) {
    if (series.written == 0) return;
    const uint64_t kept = series.keep == SIZE_MAX ? series.written : series.numbers.size();
    std::string line = format_count(kept, noun);
    if (kept != 0) line += ": " + path_of(series.numbers.front());
    if (kept > 1) line += (kept == 2 ? " and " : " ... ") + path_of(series.numbers.back());
    if (series.removed != 0) line += "; --keep removed " + format_count(series.removed);
    lines.push_back(line);
  };
  add(parts_, "earlier part");
  if (last_part_) lines.push_back("the last part is also in " + path_of(*last_part_));
  add(snapshots_, "snapshot");
  return lines;
}

}  // namespace weft
