// What differs between a program that uses the C API and one that uses the Python module. All
// else in this folder serves both.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "adapters/onnx/caveats.h"

namespace weft::onnx {

/// What we ask of one of the program's sessions.
class SessionCalls {
 public:
  virtual ~SessionCalls() = default;

  /// On CLOCK_REALTIME.
  virtual uint64_t profile_start_ns() = 0;
  /// Returns the name of the profile's file; empty if there is none.
  virtual std::string end_profile() = 0;
};

/// The program's call that runs a session, which we have yet to pass on.
class RunCall {
 public:
  virtual ~RunCall() = default;

  /// Has this run profiled, and no other; or tells why not.
  virtual std::optional<Gap> profile_into(const std::string& prefix) = 0;
  /// Passes it to the runtime, and forgets an earlier error. False if it fails. An asynchronous
  /// call that has not failed may have ended, and be freed, before this returns.
  virtual bool make() = 0;
  /// Why the call failed, or its asynchronous run did. Null if neither.
  virtual const char* error() const = 0;
  /// The run that has just ended, less the time that the call took around the runtime's work. That
  /// work is known to have lasted over `length_ns`.
  virtual Run narrowed(const Run& run, int64_t /*length_ns*/) const { return run; }
};

/// One whose result goes to a callback, on a thread of the runtime.
class AsyncRunCall : public RunCall {
 public:
  /// Gives the callback the error of a `make` that came after the program's call had returned.
  virtual void report_error() = 0;
};

}  // namespace weft::onnx
