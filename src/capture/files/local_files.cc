#include "capture/files/local_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "base/error.h"
#include "capture/files/block_writer.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kDefaultSnapshots = 32;

}  // namespace

std::string stem_of(const std::string& output) {
  std::error_code missing;
  if (output.empty() || output.starts_with("/dev/std") || fs::is_other(output, missing))
    return "trace";
  return fs::path(output).replace_extension();
}

LocalFiles::LocalFiles(const CaptureConfig& config, std::string path, const Ledger& ledger)
    : path_(std::move(path)),
      stem_(stem_of(config.output)),
      ledger_(ledger),
      numbered_(stem_),
      // The output is the last of the parts.
      parts_{.keep = config.keep ? *config.keep - 1 : SIZE_MAX},
      snapshots_{.keep = config.keep.value_or(kDefaultSnapshots)} {
  ledger_.note(Ledger::kStem, fs::absolute(stem_));
  if (config.keep) numbered_.adopt_existing(config.part_bytes ? parts_ : snapshots_);
  open_output();
  if (config.part_bytes && !output_->is_regular())
    throw UsageError("--max-size needs an ordinary file as the output");
}

void LocalFiles::open_output() {
  const std::string earlier = output_ ? output_->partial_path() : "";
  output_.reset();
  output_ = std::make_unique<OutputFile>(path_, [&](const std::string& partial) {
    if (partial != earlier) ledger_.note(Ledger::kPartial, fs::absolute(partial));
  });
}

void LocalFiles::hasten() {
  sync_file_range(output_->file().descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

uint32_t LocalFiles::end_part() {
  const uint32_t number = numbered_.next_number();
  output_->commit_as(path_of(number));
  numbered_.add_to(parts_, number);
  open_output();
  return number;
}

uint32_t LocalFiles::add_snapshot(bool copies_output, const std::function<void(BlockSink&)>& fill) {
  OutputFile file(stem_ + "-snapshot.weft");
  if (std::exchange(snapshot_partial_, file.partial_path()) != file.partial_path())
    ledger_.note(Ledger::kScrap, fs::absolute(file.partial_path()));
  BlockWriter writer(file.file());
  if (copies_output) {
    const File original = File::open(output_->partial_path(), O_RDONLY);
    scan_blocks(original, [&](const format::BlockHeader& header, uint64_t offset) {
      EncodedBlock block{header, std::vector<std::byte>(header.stored_bytes)};
      original.read_at(offset, block.payload);
      writer.add(block);
    });
  }
  fill(writer);
  // What made it worth keeping may well end in a power cut.
  fdatasync(file.file().descriptor());
  const uint32_t number = numbered_.next_number();
  file.commit_as(path_of(number));
  numbered_.add_to(snapshots_, number);
  return number;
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
  add(snapshots_, "snapshot");
  return lines;
}

}  // namespace weft
