#include "import/xrt/sectioned_csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "import/common/limits.h"
#include "import/common/line_source.h"
#include "import/xrt/cells.h"
#include "import/xrt/event_types.h"
#include "import/xrt/structure.h"

namespace weft::xrt {
namespace {

constexpr Repair kOtherDialect{
    "xrt_file_unreadable",
    "left out a file whose cells are in quotes, or not between commas; use it as XRT wrote it"};

enum class Section : uint8_t { kHeader, kStructure, kMapping, kEvents, kDependencies };

std::optional<Section> section_opened_by(std::string_view line) {
  constexpr std::array<std::string_view, 5> kNames = {"HEADER", "STRUCTURE", "MAPPING", "EVENTS",
                                                      "DEPENDENCIES"};
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (equals_ignoring_case(line, kNames[i])) return static_cast<Section>(i);
  }
  return std::nullopt;
}

/// As a spreadsheet may save the first line of the header.
bool is_in_other_dialect(std::string_view line) {
  return line.starts_with("\"VTF") ||
         (line.starts_with("VTF") && line.find_first_of(";\t") < line.find(','));
}

/// Pairs the starts and ends of one series.
class SeriesReader {
 public:
  SeriesReader(StringId device, Spans& spans, RunBuilder& run)
      : device_(device), spans_(spans), run_(run) {}

  void read_file(const std::string& path) {
    Input input(path);
    Repairs repairs(input, run_.builder, Repairs::Places::kLines);
    LineSource lines(input);
    Sheet file{&path, repairs, lines, Structure(device_, spans_.design, run_)};
    Section section = Section::kHeader;
    bool is_padded = false;
    bool is_overlong = false;
    while (const auto raw = lines.next()) {
      const bool continues = std::exchange(is_overlong, raw->size() >= limits::kStringBytes);
      if (is_overlong && !continues) {
        repairs.note("event_beyond_limit", lines.number(),
                     "a line of over " + format_size(limits::kStringBytes));
      }
      const std::string_view line = without_padding(*raw);
      if (line.empty() || is_overlong || continues) continue;
      if (const auto opened = section_opened_by(line)) {
        section = *opened;
        is_padded = raw->find(',') != raw->npos;
      } else if (section == Section::kHeader && is_in_other_dialect(line)) {
        repairs.note(kOtherDialect, lines.number());
        return repairs.report();
      } else if (section == Section::kStructure) {
        file.structure.read_line(line);
      } else if (section == Section::kMapping) {
        // A user's label may end in a comma.
        read_mapping(is_padded ? line : trim(*raw), file);
      } else if (section == Section::kEvents && lines.was_ended()) {
        read_event(line, file);
      } else if (section == Section::kDependencies) {
        read_dependency(line, file);
      }
    }
    if (section != Section::kDependencies) repairs.note("truncated_input", lines.number());
    repairs.report();
  }

  void finish() {
    for (const auto& [key, start] : open_) leave_open(start);
  }

 private:
  struct Sheet {
    const std::string* path;
    Repairs& repairs;
    const LineSource& lines;
    Structure structure;
    Mapping mapping;
  };
  struct Start {
    Span span;
    const std::string* path;
    uint64_t line;
  };
  /// Up to 2022.2, a buffer sync and its transfer have the same ids. Rows cannot tell them apart,
  /// as their numbers may change from file to file.
  using Key = std::pair<uint64_t, bool>;

  static void read_mapping(std::string_view line, Sheet& file) {
    Cells cells(line);
    const auto number = parse_as<int64_t>(cells.next());
    if (!number) return file.repairs.note("malformed_event", file.lines.number(), line);
    file.mapping[*number] = file.repairs.text(trim(cells.rest()), file.lines.number());
  }

  void read_event(std::string_view line, Sheet& file) {
    const uint64_t place = file.lines.number();
    Cells cells(line);
    const auto id = parse_as<uint64_t>(cells.next());
    const auto start_id = parse_as<uint64_t>(cells.next());
    const auto ts = parse_milliseconds(cells.next());
    const auto row = parse_as<int64_t>(cells.next());
    const std::string_view type = cells.next();
    if (!id || !start_id || !ts || !row || type.empty() || parse_as<int64_t>(type)) {
      return file.repairs.note("malformed_event", place, line);
    }
    last_ = std::max(last_, *ts);

    Span span{.id = *id, .ts = *ts, .end = *ts, .row = file.structure.row(*row)};
    classify(span, type, file.structure.layer(), run_);
    if (*start_id != 0) return end({*start_id, span.is_transfer()}, span, file);
    describe(span, type, cells, file.mapping, run_);
    if (span.kind == SpanKind::kMarker) return spans_.all.push_back(span);
    const Start start{span, file.path, place};
    const auto [known, is_new] = open_.try_emplace({*id, span.is_transfer()}, start);
    if (!is_new) file.repairs.note("malformed_event", place, "its id is that of an open event");
  }

  void end(const Key& key, const Span& edge, Sheet& file) {
    const auto start = open_.extract(key);
    if (!start) return file.repairs.note("end_without_begin", file.lines.number());
    Span& span = start.mapped().span;
    if (edge.ts < span.ts) {
      return file.repairs.note("negative_duration", file.lines.number(), run_.builder[span.name]);
    }
    span.end = edge.ts;
    span.end_id = edge.id;
    spans_.all.push_back(span);
  }

  void leave_open(const Start& start) {
    run_.note("begin_without_end", fmt::format("{}:{}", *start.path, start.line),
              run_.builder[start.span.name]);
    Span& span = spans_.all.emplace_back(start.span);
    span.end = last_;
    span.incomplete = true;
  }

  void read_dependency(std::string_view line, Sheet& file) {
    Cells cells(line);
    const auto earlier = parse_as<uint64_t>(cells.next());
    const auto later = parse_as<uint64_t>(cells.next());
    if (!earlier || !later) return file.repairs.note("malformed_event", file.lines.number(), line);
    spans_.dependencies.emplace_back(*earlier, *later);
  }

  StringId device_;
  Spans& spans_;
  RunBuilder& run_;
  std::map<Key, Start> open_;
  Timestamp last_ = kMinTimestamp;
};

}  // namespace

CsvHeader read_csv_header(const std::string& path) {
  CsvHeader header;
  Input input(path);
  LineSource lines(input);
  while (const auto raw = lines.next()) {
    const std::string_view line = without_padding(*raw);
    if (section_opened_by(line).value_or(Section::kHeader) != Section::kHeader) break;
    Cells cells(line);
    std::string key = to_lower(cells.next());
    std::erase(key, ' ');
    const std::string_view value = trim(cells.rest());
    // A line that was cut may have half a number.
    if (key == "pid" && lines.was_ended()) header.pid = parse_as<int64_t>(value);
    if (key == "generatedon") header.generated_on = value;
    if (key == "vtffiletype") header.is_of_device = value == "1";
    if (key == "platform") header.platform = value;
    if (key == "xrtversion") header.xrt_version = value;
  }
  return header;
}

Spans read_sectioned_csv(std::span<const std::vector<std::string>> all_series, RunBuilder& run) {
  Spans spans;
  std::map<std::string, int> cards;
  std::string version;
  for (const std::vector<std::string>& series : all_series) {
    const CsvHeader header = read_csv_header(series.front());
    if (!header.xrt_version.empty()) version = header.xrt_version;
    StringId device;
    if (header.is_of_device) {
      const std::string name = header.platform.empty() ? "device" : header.platform;
      const int card = ++cards[name];
      device = run.text(card == 1 ? name : fmt::format("{} #{}", name, card));
      if (!header.platform.empty()) spans.design.devices.insert(device);
    }
    SeriesReader reader(device, spans, run);
    for (const std::string& path : series) reader.read_file(path);
    reader.finish();
  }
  if (!version.empty()) {
    run.builder.add(Metadata{run.text("xrt_version"), run.text(version), run.process});
  }
  return spans;
}

}  // namespace weft::xrt
