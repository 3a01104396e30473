#pragma once

namespace weft::remote {

/// `weft-agent session`: does one job for the `weft remote` on its standard input and output. When
/// that falls silent, it ends what it has started, and cleans up.
int serve_session();

}  // namespace weft::remote
