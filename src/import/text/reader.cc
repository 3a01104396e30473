#include "import/text/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "import/common/line_source.h"
#include "import/text/line.h"
#include "import/text/references.h"
#include "import/text/row_reader.h"

namespace weft::text {
namespace {

constexpr int64_t kVersion = 1;

TimeBase read_time_base(const Line& begin) {
  TimeBase base;
  if (begin.find("other_clock") == nullptr) base[SystemClock::kBoottime] = 0;
  if (const LineField* boot = begin.find("boot_id")) base.boot_id = to_utf8(parse_text(*boot));
  constexpr std::array kFields = {"boottime_ns", "monotonic_ns", "monotonic_raw_ns", "realtime_ns"};
  for (size_t clock = 0; clock < kFields.size(); ++clock) {
    if (const LineField* field = begin.find(kFields[clock])) {
      base.at_zero[clock] = parse_integer(*field, -INT64_MAX, INT64_MAX);
    }
  }
  return base;
}

/// One file, which may hold several logs, or parts of them.
class FileReader {
 public:
  FileReader(const std::string& path, References& references, TraceBuilder& builder)
      : file_(path), source_(file_), references_(references), builder_(builder) {}

  void read() {
    references_.forget_work();
    while (const auto text = source_.next()) {
      if (const auto ours = find_line(*text)) {
        read_or_skip(*ours);
      } else if (!trim(*text).empty()) {
        builder_.count("text_line_foreign");
      }
    }
    if (!last_ts_) throw Error(first_fault_);
    close_unfinished_log();
    if (bad_lines_ != 0) {
      builder_.count("text_line_bad", static_cast<int64_t>(bad_lines_));
      builder_.warn(
          fmt::format("{}; skipped {}", first_fault_, format_count(bad_lines_, "bad line")));
    }
  }

 private:
  std::string place() const { return fmt::format("{}:{}", file_.name(), source_.number()); }

  void read_or_skip(std::string_view text) {
    try {
      parse_line(text, line_);
      read_line();
    } catch (const BadLine& fault) {
      if (bad_lines_++ == 0) first_fault_ = fmt::format("{}: {}", place(), fault.what());
      ++log_lines_;
    }
  }

  void read_line() {
    if (line_.kind == "begin") return begin_log();
    if (line_.kind == "end") return end_log();
    if (const LineField* message = line_.find("message"); message && line_.kind == "warning") {
      builder_.warn(to_utf8(parse_text(*message)));
    } else if (!read_row(line_, references_, builder_)) {
      throw LineField{"the kind", line_.kind}.error("the name of a table, such as slice");
    }
    ++log_lines_;
    cover(line_.ts);
  }

  void begin_log() {
    const LineField* version = line_.find("version");
    if (version != nullptr && parse_integer(*version, 1, INT32_MAX) > kVersion) {
      throw Error(
          fmt::format("{}: this log is of version {}; use a newer Weft", place(), version->value));
    }
    const LineField* origin_field = line_.find("origin_ts");
    const Timestamp origin = origin_field != nullptr ? parse_seconds(*origin_field) : line_.ts;
    const TimeBase base = read_time_base(line_);
    if (builder_.time_base().boot_id.empty()) builder_.time_base() = base;
    close_unfinished_log();
    references_.forget_work();
    has_begun_ = true;
    log_lines_ = 1;
    cover(line_.ts, origin);
  }

  void end_log() {
    const LineField* lines = line_.find("lines");
    const int64_t written = lines != nullptr ? parse_integer(*lines, 0, int64_t{1} << 40) : 0;
    if (const int64_t missing = written - (log_lines_ + 1); missing > 0) {
      builder_.count("text_line_missing", missing);
      builder_.warn(fmt::format("{} lacks {} of the log's {}", file_.name(),
                                format_count(static_cast<uint64_t>(missing)),
                                format_count(static_cast<uint64_t>(written), "line")));
    }
    cover(line_.ts);
    has_begun_ = false;
    log_lines_ = 0;
  }

  void close_unfinished_log() {
    if (log_lines_ == 0 || !last_ts_) return;
    builder_.count("text_log_without_end");
    builder_.warn(fmt::format("{} is {}, so events are missing", file_.name(),
                              has_begun_ ? "cut short" : "part of a log"));
    if (has_begun_) builder_.add(Loss{.ts = *last_ts_, .reason = LossReason::kCut});
  }

  /// Widens the trace's bounds. Without its first line, a log counts from its first event.
  void cover(Timestamp ts, MaybeTime origin = {}) {
    builder_.widen_bounds_to(ts, has_begun_ ? origin : ts);
    last_ts_ = ts;
  }

  Input file_;
  LineSource source_;
  References& references_;
  TraceBuilder& builder_;
  Line line_;
  std::optional<Timestamp> last_ts_;
  /// Of the log that has not ended yet.
  bool has_begun_ = false;
  int64_t log_lines_ = 0;
  uint64_t bad_lines_ = 0;
  std::string first_fault_;
};

/// Whether any line is one of ours. A program's own output may come before the first.
bool is_text_log(const std::string& path) {
  Input file(path);
  LineSource source(file);
  while (const auto text = source.next()) {
    if (find_line(*text)) return true;
  }
  return false;
}

/// Whether `head`, the start of a file, has a sound line of ours.
bool has_whole_line(std::string_view head) {
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = head.find_first_of("\r\n", start);
    const std::string_view text = trim(head.substr(start, end - start));
    if (const auto ours = find_line(text); ours && text.ends_with(" ;")) return true;
  }
  return false;
}

/// Nothing if its first line of ours is not `begin`.
std::optional<TimeBase> time_base_of(const std::string& path) {
  Input file(path);
  LineSource source(file);
  while (const auto text = source.next()) {
    const auto ours = find_line(*text);
    if (!ours) continue;
    try {
      Line line;
      parse_line(*ours, line);
      return line.kind == "begin" ? std::optional(read_time_base(line)) : std::nullopt;
    } catch (const BadLine&) {
      continue;  // the reader reports it
    }
  }
  return std::nullopt;
}

bool take_log(Candidate& log) {
  const std::optional<TimeBase> base = time_base_of(log.path);
  // Without its first line, it may be the rest of another.
  if (!base || ((*base)[SystemClock::kBoottime] == 0 &&
                (!base->boot_id.empty() || !(*base)[SystemClock::kRealtime]))) {
    log.group = kOwnGroup;
  }
  if (!base) return true;
  log.origin = base->boot_id;
  log.series = log.path;
  return true;
}

void read_logs(Reading& reading, TraceBuilder& builder) {
  builder.time_base()[SystemClock::kBoottime] = 0;
  References references(builder);
  for (const std::string& path : reading.paths) FileReader(path, references, builder).read();
  references.finish();
}

}  // namespace

ImportFormat import_format() {
  return {.name = "text",
          .recognises = [](Candidate& log) { return has_whole_line(log.head()) && take_log(log); },
          .read = read_logs,
          .finds = [](Candidate& log) { return is_text_log(log.path) && take_log(log); },
          .is_own = true};
}

}  // namespace weft::text
