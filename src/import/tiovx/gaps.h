// A full queue drops records and leaves no mark, so gaps have to be found from what is left.
#pragma once

#include <cstddef>
#include <vector>

#include "import/tiovx/faults.h"
#include "import/tiovx/log.h"
#include "trace/rows.h"

namespace weft::tiovx {

/// Records are missing before `next_record`.
struct Gap {
  size_t next_record = 0;
  Timestamp ts;
  Timestamp end;
  LossReason reason{};
};

struct Coverage {
  /// In order.
  std::vector<Gap> gaps;
  Timestamp end;
};

/// The log must have records.
Coverage find_coverage(const EventLog& log, Faults& faults);

}  // namespace weft::tiovx
