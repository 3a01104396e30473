#include "analysis/explain/pace.h"

namespace weft::explain {

void find_due_times(Index&) {}

}  // namespace weft::explain
