// What each code object is to us. That is found once, and kept in the code object.
#pragma once

#include "adapters/python/cpython.h"
#include "adapters/python/probes/wishes.h"

namespace weft::python::probes {

/// A function of the standard library through which work passes to another task, thread or
/// callback.
struct HandOver {
  enum Kind : uint8_t { kStartsTask, kMakesJob, kRunsJob, kMakesCallback, kRunsCallback, kPolls };

  const char* module;
  const char* function;
  Kind kind;
  /// The one that holds the coroutine, the job or the callback.
  const char* parameter;
  unsigned position;
};

/// It lasts as long as the process.
struct Function {
  enum Kind : uint8_t { kPlain, kGenerator, kCoroutine };

  Kind kind = kPlain;
  Candidate candidate;
  const HandOver* hand_over = nullptr;
  /// "fetch (/srv/app.py:", if it can await and frames are wanted. A line completes it.
  std::string place;
  /// With a place: "asyncio", or empty for the program's own.
  std::string library;

  std::atomic<bool> was_passed_over = false;
  std::atomic<bool> is_off = false;
  /// Since the rate was last checked.
  std::atomic<uint32_t> stretches = 0;
  /// Those that have begun and not ended.
  std::atomic<uint32_t> calls = 0;

  bool is_wanted() const { return !candidate.fits.empty(); }
};

/// `on_found` is shown each code object that has a function. It may be null. False if an exception
/// has been raised.
bool prepare_functions(void (*on_found)(PyObject* code, const Function& function));

/// Null for most code. If frames are wanted, all that can await has one, since a frame may wait in
/// it. The first look at a module finds all the functions that it defines.
Function* function_of(PyObject* code);

/// Counts one stretch of a call, and switches off the busiest functions if there are too many.
void count_stretch(Function& function);

}  // namespace weft::python::probes
