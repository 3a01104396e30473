#include "base/job.h"

#include <utility>

namespace weft {
namespace {

thread_local Job* job_of_thread = nullptr;

}  // namespace

Job* Job::current() { return job_of_thread; }

void Job::set_current(Job* job) { job_of_thread = job; }

void Job::keep_warning(std::string message) {
  const std::scoped_lock lock(warnings_lock_);
  warnings_.push_back(std::move(message));
}

std::vector<std::string> Job::take_warnings() {
  const std::scoped_lock lock(warnings_lock_);
  return std::exchange(warnings_, {});
}

void stop_if_asked() {
  if (job_of_thread != nullptr && job_of_thread->is_asked_to_stop()) throw Job::Stopped();
}

}  // namespace weft
