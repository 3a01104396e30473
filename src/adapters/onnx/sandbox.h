#pragma once

namespace weft::onnx {

/// Call it while the program can still open files, as when it makes a session.
void watch_for_sandbox();

/// Whether the program's main thread has taken on a seccomp filter since. That may kill it for the
/// files of a run's profile.
bool has_entered_sandbox();

}  // namespace weft::onnx
