// How a program finds a capture when it has lost WEFT_CAPTURE, or tells one that it cannot reach.
//
// The recorder leaves a Beacon in the soft RLIMIT_LOCKS, which Linux has ignored since 2.4.25.
// Unlike a variable or a descriptor, that reaches every descendant, through `env -i`, closefrom and
// chroot.
#pragma once

#include <stdint.h>

namespace weft::format {

struct Beacon {
  /// The recorder, and its descriptor of the capture's folder: /proc gives the path to its own
  /// user.
  uint32_t pid = 0;
  uint32_t descriptor = 0;
  /// The recorder has a seccomp filter itself, as in a container, and that allows its socket.
  bool is_filtered = false;

  uint64_t pack() const {
    return kMark << 44 | uint64_t{descriptor} << 24 | (is_filtered ? 1 << 23 : 0) | pid;
  }
  /// Its pid is 0 if the limit is no beacon.
  static Beacon unpack(uint64_t limit) {
    if (limit >> 44 != kMark) return {};
    return {static_cast<uint32_t>(limit & 0x7fffff), static_cast<uint32_t>(limit >> 24 & 0xfffff),
            (limit >> 23 & 1) != 0};
  }

 private:
  static constexpr uint64_t kMark = 0x5746;
};

/// With the packed beacon in hex, the abstract name of a socket that takes a datagram of an
/// Absence.
constexpr char kBeaconSocketPrefix[] = "weft-";

struct Absence {
  uint32_t pid;
  int32_t error;
  char name[64];
};

}  // namespace weft::format
