// What the parts of one run's description share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/explain/explanation.h"
#include "base/hash_map.h"
#include "report/columns.h"

namespace weft::report {

/// How much of each thing a page may hold. With a share of 1, it mostly stays under 20 MB.
struct Budget {
  explicit Budget(double share) : share_(share) {}

  size_t detailed_events() const { return of(2'000'000); }
  size_t summary_spans() const { return of(300'000); }
  size_t plot_points() const { return of(200'000); }
  size_t frames() const { return of(250'000); }
  size_t explained_frames() const { return of(20'000); }
  size_t path_steps() const { return of(300'000); }
  size_t steps_of_one_path() const { return of(20'000); }
  size_t series() const { return of(5'000); }
  size_t losses() const { return of(20'000); }

 private:
  size_t of(double most) const { return static_cast<size_t>(most * share_) + kAlways; }

  static constexpr size_t kAlways = 64;
  double share_;
};

/// What a span is. The page gets these by number, in this order.
enum class SpanKind : uint8_t {
  kScope,
  kOperator,
  kTask,
  kTarget,
  kTaskLife,
  kFrame,
  kTurn,
  kSched,
  kState,
  kInterrupt,
  kStall,
  kInstant,
  kKernelEvent,
  kLog
};

/// What spans of one name have in common.
struct Label {
  uint32_t kind = 0;  // a SpanKind, as wide as the rest so that there is no padding to hash
  StringId name;      // in the page's strings, as is the category
  StringId category;
  bool operator==(const Label&) const = default;
};
using LabelId = Id<Label>;

/// A position for the page.
template <typename Row>
int64_t link_to(Id<Row> id) {
  return id ? int64_t{id.index()} : kNone;
}

Json or_null(MaybeInt value);
std::string to_text(const Json& json);

/// The model in the making. Only text that the page refers to goes into it.
class Model {
 public:
  Model(const explain::Explanation& explanation, const Budget& budget);

  StringId text(std::string_view text);
  StringId text(StringId of_trace) {
    if (!of_trace) return StringId(0);
    StringId& copy = copies_[of_trace.index()];
    return copy ? copy : copy = text(trace.strings[of_trace]);
  }
  LabelId label(SpanKind kind, StringId name, StringId category = {});
  /// As the page counts time. Its numbers are doubles, which could not hold a timestamp.
  Duration time(Timestamp ts) const { return ts - trace.origin; }

  /// Adds the strings, labels and the columns' layout to `json`. Returns the columns' bytes.
  std::vector<std::string> finish();

  const explain::Explanation& explanation;
  const Trace& trace;
  const Budget budget;
  Json json;
  Columns columns;

 private:
  StringPool strings_;
  std::vector<StringId> copies_;  // by the trace's id
  std::vector<Label> labels_;
  HashMap<Label, LabelId> label_ids_;
};

}  // namespace weft::report
