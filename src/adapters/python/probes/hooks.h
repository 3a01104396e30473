// The two ways to hear of calls. Each returns false if an exception has been raised.
#pragma once

namespace weft::python::probes {

/// For Python 3.10 and 3.11.
bool hook_evaluation();
/// For later ones.
bool start_monitoring();

}  // namespace weft::python::probes
