// The payloads of the records that hold call stacks. They have a system source of their own.
//
//   kSample       [cpu] a StackHead, the running time in ns that it stands for or 0, places
//   kBlocked      a StackHead, two trace times at which the thread was in the wait, places
//   kSamplesLost  in a chunk: how many
//   kBinary       number, BinaryFlags, path text, build id text
//   kCodeName     number, text
//   kCodePlace    a PlaceHead, address, then a PlaceLevel for the function there and for each one
//                 that is inlined into it, outermost first
//
// "places" are the numbers of kCodePlace notes, of 32 bits each, innermost first. Each kind of note
// is numbered from 1, and 0 stands for none. A wait may be told of again, with a later second time.
#pragma once

#include "format/record.h"

namespace weft::format {

/// Callers beyond this many are left out.
constexpr size_t kMostStackDepth = 256;

struct StackHead {
  static constexpr uint16_t kIncomplete = 1;

  uint32_t thread;
  uint16_t depth;
  uint16_t flags;
};

/// A source file stands in for the binary of interpreted code, whose places have no address.
enum BinaryFlags : Word { kKernelBinary = 1, kSourceFile = 2 };

struct PlaceHead {
  uint32_t number;
  uint32_t binary;
};

struct PlaceLevel {
  uint32_t function;
  uint32_t file;
  uint64_t line;
};

static_assert(sizeof(StackHead) == sizeof(Word) && sizeof(PlaceHead) == sizeof(Word) &&
              sizeof(PlaceLevel) == 2 * sizeof(Word));
static_assert(3 + kMostStackDepth / 2 <= kMaxPayloadWords);

}  // namespace weft::format
