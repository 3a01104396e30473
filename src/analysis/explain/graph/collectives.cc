#include "analysis/explain/graph/passes.h"

namespace weft::explain {

void link_collectives(const Index&, Edges&) {}

}  // namespace weft::explain
