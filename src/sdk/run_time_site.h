#pragma once

#include <weft/weft.h>

namespace weft::sdk {

/// What a macro would have compiled in, made on the stack for one call of a function.
class RunTimeSite {
 public:
  RunTimeSite(uint32_t kind, const char* category, const char* name)
      : site_{"", 0, kind, category, name, keys_} {}
  RunTimeSite(const RunTimeSite&) = delete;
  RunTimeSite& operator=(const RunTimeSite&) = delete;

  /// Whether the event is recorded. Only then are the others ready.
  bool decide(const weft_arg* args = nullptr, unsigned count = 0, int level = 1);

  const weft_site_* get() const { return &site_; }
  const uint64_t* values() const { return values_; }
  unsigned shape() const { return shape_; }

 private:
  static constexpr unsigned kMostArguments = 16;
  static constexpr size_t kMostKeyBytes = 63;

  void add(const weft_arg& arg);

  weft_site_ site_;
  /// As in weft_site_: a type letter, the key and a NUL for each, and then another NUL.
  char keys_[kMostArguments * (kMostKeyBytes + 2) + 1];
  char* keys_end_ = keys_;
  uint64_t values_[kMostArguments];
  unsigned shape_ = 0;
};

}  // namespace weft::sdk
