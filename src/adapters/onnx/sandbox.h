#pragma once

namespace weft::onnx {

/// Call it once, as the adapter is loaded.
void watch_for_sandbox();

/// Whether the program's main thread has taken on a seccomp filter since. That may kill it for the
/// files of a profile.
bool has_entered_sandbox();

}  // namespace weft::onnx
