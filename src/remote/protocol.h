// What `weft remote` and the agent on a board say to each other, over ssh's standard input and
// output. Both are of one build, so none of it is a promise.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace weft::remote {

/// Of an agent that understands this build's frames.
constexpr std::string_view kProtocol = "3";

enum class FrameType : uint8_t {
  kPing,  // either way, while there is nothing else to say

  // To the board.
  kKitFile,  // its path in the kit, a NUL, and its bytes
  kJob,
  kInput,   // for the command; empty at the end
  kSignal,  // its number, as text
  kClose,   // the number of an output of the command that takes no more, as text

  // From the board.
  kHello,  // fields: kProtocol, and whether the kit is complete
  kOutput,
  kErrors,
  kInputTaken,
  kTraceBytes,
  kEndPart,
  kSnapshotBlock,
  kEndSnapshot,  // not empty if it begins with a copy of the output
  kOutcome,
  kExit,  // the status, as text
};

struct Frame {
  FrameType type{};
  std::string payload;
};

std::string encode_frame(FrameType type, std::string_view payload = "");

/// Cuts a stream into frames.
class FrameReader {
 public:
  /// Reads what is there. False at the end of the stream.
  bool fill_from(int descriptor);
  void add(std::string_view bytes) { bytes_ += bytes; }
  /// Throws if the stream is not of frames.
  std::optional<Frame> next();

 private:
  std::string bytes_;
  size_t taken_ = 0;
};

/// Texts without a NUL, as a payload.
std::string join_fields(std::span<const std::string> fields);
std::vector<std::string> split_fields(std::string_view payload);

enum class Backend : uint8_t { kDefault, kInProcess, kSystem };

struct Job {
  /// Pairs of a long option of `record` and its value; for --config, the file's text.
  std::vector<std::pair<std::string, std::string>> options;
  std::vector<std::string> command;
  /// The process to attach to in place of a command, or 0.
  int32_t attached = 0;
  std::string workdir;
  /// The command's output goes to a terminal in the end.
  bool has_terminal = false;
  Duration link_timeout = 10 * kSecond;

  // Of the files on the workstation.
  std::string stem;
  uint32_t next_number = 1;
  std::vector<uint32_t> taken_numbers;
  bool can_split = true;

  /// The vendor's tracebox, if that is to record in place of the agent.
  std::string tracebox;
  Backend backend = Backend::kDefault;
  std::string tracebox_config;
  bool traces_bpu = false;

  std::string encode() const;
  static Job decode(std::string_view payload);
};

/// How a recording ended, once all its bytes have been sent.
struct Outcome {
  /// "4,073 events in 3.25 s, none lost"
  std::string contents;
  /// Why it should replace no file, if so.
  std::string why_void;
  std::vector<std::string> problems;

  std::string encode() const;
  static Outcome decode(std::string_view payload);
};

}  // namespace weft::remote
