#pragma once

#include <functional>

namespace weft::onnx {

using Waiter = void (*)(const std::function<void()>& wait);

/// Calls `wait`, which lasts until other threads have got on with their runs. In Python they need
/// the GIL for that, so there this gives it up meanwhile. At all other times we keep it, since
/// getting it back can take milliseconds.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constinit.
inline constinit Waiter await_others = [](const std::function<void()>& wait) { wait(); };

}  // namespace weft::onnx
