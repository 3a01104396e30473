#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "adapters/opencl/tracker.h"

namespace weft::opencl {

struct Kernel {
  std::string name;
  cl_uint dimensions = 0;
  const size_t* global_size = nullptr;
  const size_t* local_size = nullptr;
};

struct Transfer {
  const char* name;
  size_t bytes = 0;  // 0 if the call does not tell
  cl_bool blocking = CL_FALSE;
};

using Work = std::variant<Kernel, Transfer>;

/// One call that enqueues a kernel or transfer. It is made just before the driver is called, since
/// the device may start on the command before that call returns.
class Submission {
 public:
  Submission(std::shared_ptr<Queue> queue, WaitList events, const Work& work);

  /// The program has `event` too, if it asked for one.
  void accepted(cl_event event, bool program_has_event);
  void refused(cl_int status);

 private:
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<Task> task_;
  std::string name_;
  bool blocking_ = false;
  uint64_t began_ns_ = 0;
};

}  // namespace weft::opencl
