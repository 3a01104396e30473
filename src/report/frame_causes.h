#pragma once

#include <span>
#include <vector>

#include "report/frames.h"

namespace weft::report {

/// The tables "causes" and "steps", which hold one frame's rows after another's.
class FrameCauses {
 public:
  /// What the frame's own row says of them.
  struct Entry {
    int64_t finding = kNone;
    Duration excess = 0;
    size_t causes = 0;
    size_t steps = 0;
  };

  FrameCauses(Model& model, const Frames& frames, Rows& rows)
      : model_(model), frames_(frames), rows_(rows) {}

  Entry add(const explain::Stream& stream, const explain::SlowFrame& frame,
            std::span<const explain::Cause> causes, std::span<const explain::Step> path);
  void write() const;

 private:
  struct Cause {
    uint32_t kind;
    uint32_t culprit;
    uint32_t evidence;
    Duration dur;
    Duration excess;
    int64_t origin;
  };
  struct Step {
    Duration ts;
    Duration dur;
    uint32_t kind;
    uint32_t culprit;
    int64_t row;
    int64_t cpu_row;  // where the culprit had the CPU
  };

  RowId row_of(const explain::Step& step);

  Model& model_;
  const Frames& frames_;
  Rows& rows_;
  std::vector<Cause> causes_;
  std::vector<Step> steps_;
};

}  // namespace weft::report
