#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "capture/files/destination.h"
#include "capture/files/numbered_files.h"
#include "capture/ledger.h"
#include "config/capture_config.h"

namespace weft {

/// A recording's files on this machine.
class LocalFiles final : public Destination {
 public:
  /// `path` is where the recording goes, which need not be the config's output. `ledger` learns of
  /// what is unfinished.
  LocalFiles(const CaptureConfig& config, std::string path, const Ledger& ledger,
             bool is_system_wide = false);

  void write(std::span<const std::byte> block) override;
  void hasten() override;
  bool can_split() const override { return output_->is_regular(); }
  uint32_t end_part() override;
  uint32_t add_snapshot(bool copies_output, const std::function<void(BlockSink&)>& fill) override;
  std::string path_of(uint32_t number) const override { return numbered_.path_of(number); }

  /// The last part, which is still to be committed.
  OutputFile& output() { return *output_; }
  Readers readers() const { return readers_; }
  /// Gives that the output's name. If an earlier run's last part has it, that gets a number.
  void commit();
  /// For an output in another format, which the next run will replace: if the recording is the last
  /// of several parts, or may be, it stays as a numbered one.
  void commit_beside_conversion();
  /// Leaves it under its partial name. Returns the words to add to an error: where it is.
  std::string abandon();

  /// What the next numbered file will get, unless another comes first.
  uint32_t next_number() const;
  std::vector<uint32_t> taken_numbers() const { return numbered_.taken_numbers(); }
  bool has_parts() const { return has_parts_; }
  /// A line for the parts, and one for the snapshots, if there are any.
  std::vector<std::string> describe() const;

 private:
  void open_output();
  bool ends_with_a_part() const;
  /// Put off until a file of this run needs a name, so that a run which fails at once changes
  /// nothing.
  void number_earlier_last_part();

  std::string path_;
  std::string stem_;
  const Ledger& ledger_;
  Readers readers_;
  /// It has --max-size or --keep, and so its runs add to each other's files.
  bool is_service_;
  bool may_meet_last_part_;
  bool has_parts_ = false;
  std::unique_ptr<OutputFile> output_;
  format::BlockHeader last_header_{};
  std::optional<uint32_t> last_part_;
  std::string snapshot_partial_;
  NumberedFiles numbered_;
  NumberedFiles::Series parts_;
  NumberedFiles::Series snapshots_;
};

}  // namespace weft
