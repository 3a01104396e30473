#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "capture/files/destination.h"
#include "capture/files/numbered_files.h"
#include "capture/ledger.h"
#include "config/capture_config.h"

namespace weft {

/// What the numbered files beside `output` are called, up to their number.
std::string stem_of(const std::string& output);

/// A recording's files on this machine.
class LocalFiles final : public Destination {
 public:
  /// `path` is where the recording goes, which need not be the config's output. `ledger` learns of
  /// what is unfinished.
  LocalFiles(const CaptureConfig& config, std::string path, const Ledger& ledger);

  void write(std::span<const std::byte> block) override { output_->file().write(block); }
  void hasten() override;
  bool can_split() const override { return output_->is_regular(); }
  uint32_t end_part() override;
  uint32_t add_snapshot(bool copies_output, const std::function<void(BlockSink&)>& fill) override;
  std::string path_of(uint32_t number) const override { return numbered_.path_of(number); }

  /// The last part, which is still to be committed.
  OutputFile& output() { return *output_; }
  /// Leaves that under its partial name. Returns the words to add to an error: where it is.
  std::string abandon();

  /// What the next numbered file will get, unless another comes first.
  uint32_t next_number() const { return NumberedFiles(numbered_).next_number(); }
  bool has_parts() const { return parts_.written != 0; }
  /// A line for the parts, and one for the snapshots, if there are any.
  std::vector<std::string> describe() const;

 private:
  void open_output();

  std::string path_;
  std::string stem_;
  const Ledger& ledger_;
  std::unique_ptr<OutputFile> output_;
  std::string snapshot_partial_;
  NumberedFiles numbered_;
  NumberedFiles::Series parts_;
  NumberedFiles::Series snapshots_;
};

}  // namespace weft
