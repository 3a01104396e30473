#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "capture/capture.h"
#include "cli/output_formats.h"

namespace weft {

/// Makes a capture's output from its recording: by giving it the name, or by converting it.
class Delivery {
 public:
  /// Throws unless the output can be written, so that no work is wasted.
  explicit Delivery(const CaptureConfig& config, std::string_view recorded_as = ".weft");

  /// Where the capture is to write. For another format, that file stays if converting fails.
  const std::string& recording_path() const { return recording_path_; }
  bool would_replace_a_file() const;

  /// Returns what was written, and what went wrong in the capture. `program` is the name of what
  /// was recorded, if that is known.
  std::vector<std::string> deliver(Capture& capture, const std::string& program = "");

  struct Saved {
    std::vector<std::string> lines;
    /// To fit the size cap.
    bool is_shortened = false;
  };
  /// The part of that which needs no Capture.
  Saved save(LocalFiles& files, const Ledger& ledger, const std::string& contents,
             const std::string& program = "");

  /// A command to try with the output.
  std::string next_step(bool can_be_explained) const;

 private:
  const OutputFormat* choose_format() const;
  /// Returns how much of the recording fits within the size cap, unless all does.
  std::optional<Duration> convert(const std::string& recording, Readers readers,
                                  const Ledger& ledger);

  const CaptureConfig& config_;
  std::string_view recorded_as_;
  /// Null for that.
  const OutputFormat* format_;
  std::string recording_path_;
  /// A terminal, pipe or device, which is opened only once.
  std::unique_ptr<OutputFile> output_;
  File terminal_;
};

}  // namespace weft
