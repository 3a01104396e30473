#pragma once

#include "import/json/recording.h"

namespace weft::json {

/// A program whose habits tell more than the format does: its engines, frames and tasks. To know
/// one more, define one of these, and list it in reader.cc.
struct Producer {
  bool (*wrote)(const Recording& recording);
  /// While the tracks are drafts: says which are engines, moves what is not work off them, and
  /// binds flows.
  void (*arrange)(Recording& recording);
  /// Once the tracks and flows are there, and slices are in order and nested: adds frames and
  /// tasks.
  void (*rebuild)(Recording& recording);
};

extern const Producer kKineto;
extern const Producer kOnnxRuntime;
extern const Producer kQaicOpstats;
extern const Producer kXla;

}  // namespace weft::json
