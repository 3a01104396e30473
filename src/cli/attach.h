#pragma once

#include <span>

namespace weft {

/// `weft-agent attach`, which libweft runs; see sdk/agent.h. It replies on stdout once the caller
/// can join, and then records it as a process of its own. The arguments are one of:
///
///   (none)                       as WEFT_OUTPUT and WEFT_CONFIG say
///   --ucp                        as the HB_UCP_ variables say
///   --buffer NAME --output FILE  for weft_start
///   --dormant                    records nothing, and only replies
int attach(std::span<char*> arguments);

}  // namespace weft
