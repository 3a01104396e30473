#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace weft::python {

/// Runs `work` as a Job on a thread of its own, and waits without the GIL. Its warnings then become
/// Python's, and what it threw comes out here.
///
/// If a signal's handler raises, as that of Ctrl-C does, the job is asked to stop. One that is slow
/// to do so is left to end by itself, so `work` must own whatever it uses.
///
/// At exit, Python ends a daemon thread in here by unwinding it. The caller must hold no Object.
void run_job(std::function<void()> work);

/// The same, for work that returns something.
template <typename Work>
auto result_of_job(Work work) {
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  run_job([result, work = std::move(work)] { result->emplace(work()); });
  return std::move(**result);
}

}  // namespace weft::python
