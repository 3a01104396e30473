#include "python/analysis/run_job.h"

#include <chrono>
#include <future>
#include <thread>

#include "base/job.h"
#include "base/text.h"
#include "python/analysis/objects.h"

namespace weft::python {
namespace {

constexpr std::chrono::milliseconds kBetweenSignalChecks(20);
constexpr std::chrono::milliseconds kTimeToStop(200);
/// A warning points at the line that called the package's function.
constexpr Py_ssize_t kUsersStackLevel = 2;

class JobThread {
 public:
  explicit JobThread(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    outcome_ = task.get_future();
    thread_ = std::thread([job = job_, task = std::move(task)]() mutable {
      Job::set_current(job.get());
      task();
    });
  }
  JobThread(const JobThread&) = delete;
  JobThread& operator=(const JobThread&) = delete;
  ~JobThread() {
    job_->ask_to_stop();
    if (thread_.joinable()) thread_.detach();
  }

  Job& job() { return *job_; }

  /// Whether it has ended.
  bool wait(std::chrono::milliseconds timeout) {
    PyThreadState* const state = PyEval_SaveThread();
    const bool has_ended = outcome_.wait_for(timeout) == std::future_status::ready;
    if (has_ended) thread_.join();
    PyEval_RestoreThread(state);
    return has_ended;
  }

  void rethrow_failure() { outcome_.get(); }

 private:
  std::shared_ptr<Job> job_ = std::make_shared<Job>();
  std::future<void> outcome_;
  std::thread thread_;
};

}  // namespace

void run_job(std::function<void()> work) {
  JobThread thread(std::move(work));
  while (!thread.wait(kBetweenSignalChecks)) {
    if (PyErr_CheckSignals() == 0) continue;
    thread.job().ask_to_stop();
    thread.wait(kTimeToStop);
    throw Raised();
  }
  for (const std::string& warning : thread.job().take_warnings()) {
    const Object category = error_class("TraceWarning");
    check(PyErr_WarnEx(category.get(), to_utf8(warning).c_str(), kUsersStackLevel));
  }
  thread.rethrow_failure();
}

}  // namespace weft::python
