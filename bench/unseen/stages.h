// The loops that many pipelines have in common.
#pragma once

#include <optional>

#include "run.h"

namespace unseen {

/// The `out` of a last stage: it ends each frame.
struct Sink {
  Run& run;

  void push(const std::optional<Item>& item) { run.end(*item); }
  void finish() {}
};

/// Begins each frame when it is due, does one step for it, and hands it on.
void paced_source(Run& run, Run::Stamp stamp, const char* step, Ns usual, auto& out,
                  int stream = 0) {
  for (int number = 0; number < run.frames(); ++number) {
    const Item item = run.begin_when_due(number, stamp, stream);
    WEFT_FRAME_SCOPE(item.frame);
    run.step(step, usual, item);
    out.push(item);
  }
  out.finish();
}

/// Does `work` for each frame that comes in, and hands it on.
void stage(auto& in, const auto& work, auto&& out) {
  while (const auto item = in.pop()) {
    WEFT_FRAME_SCOPE(item->frame);
    work(*item);
    out.push(item);
  }
  out.finish();
}

/// The work of a stage that has one step.
inline auto one_step(Run& run, const char* step, Ns usual) {
  return [&run, step, usual](const Item& item) { run.step(step, usual, item); };
}

}  // namespace unseen
