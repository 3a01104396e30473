#include "analysis/explain/units.h"

namespace weft::explain {

void add_flow_turns(const Trace&, std::vector<Turn>&) {}

}  // namespace weft::explain
