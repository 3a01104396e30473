// A loop whose threads are sampled, written as a script.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "analysis/explain/functions/culprits.h"
#include "analysis/explain/report/report.h"
#include "explain/sketch.h"

namespace weft::test {

/// A stack is "main step libc:write kernel:__x64_sys_write", outermost first. A name of "?" is
/// unknown, and "handle@service.py" is a Python function.
class SampledLoop {
 public:
  static constexpr int kPlanted = 30;

  CallsiteId stack(const std::string& calls) {
    CallsiteId parent;
    std::istringstream words(calls);
    for (std::string word; words >> word;) {
      CallsiteId& known = callsites_[{parent, word}];
      if (!known) known = add_callsite(parent, word);
      parent = known;
    }
    return parent;
  }

  void run(const std::string& calls, Us dur) { run(loop, calls, dur); }
  void run(Actor& actor, const std::string& calls, Us dur) {
    Us& due = until_sample_.try_emplace(actor.thread, phase).first->second;
    for (; due < dur; due += period) {
      if (calls.empty()) continue;
      sketch.builder.add(StackSample{.ts = Sketch::at(actor.now + due),
                                     .utid = actor.thread,
                                     .callsite_id = stack(calls),
                                     .period_ns = period * kMicrosecond});
    }
    due -= dur;
    actor.run(dur);
  }

  /// Notes where the actor is blocked, from now until then.
  Actor& blocked(Actor& actor, const std::string& calls, Us until) {
    sketch.builder.add(StackSample{.ts = Sketch::at(actor.now),
                                   .dur = (until - actor.now) * kMicrosecond,
                                   .utid = actor.thread,
                                   .kind = SampleKind::kBlocked,
                                   .callsite_id = stack(calls)});
    return actor;
  }

  /// Sixty frames, 100 ms apart. `body` gets the number of each.
  void add_frames(const std::function<void(int)>& body, Us deadline = 0) {
    for (int number = 0; number < 60; ++number) {
      loop.until(100'000 * (number + 1));
      const FrameId frame = loop.begin(number, loop.now, deadline);
      loop.work_for(frame, [&] { body(number); });
      loop.end(frame);
    }
  }
  void finish() {
    trace = sketch.finish();
    explanation.emplace(trace, explain::Options());
  }
  void make_frames(const std::function<void(int)>& body, Us deadline = 0) {
    add_frames(body, deadline);
    finish();
  }

  /// Each runs 4 ms in detect and 3 ms in track, and the planted one goes on with `plant`.
  void plant(const std::function<void()>& plant, Us deadline = 0) {
    make_frames(
        [&](int number) {
          run("main step detect", 4000);
          run("main step track", 3000);
          if (number == kPlanted) plant();
        },
        deadline);
  }

  /// "compute loop rebuild" for the first cause of the first slow frame.
  std::string verdict() const {
    const explain::Cause& cause = explanation->streams().front().slow.at(0).cause;
    const explain::Stacks& stacks = explanation->index().stacks;
    const std::string_view function = stacks.name_of(call_of(stacks, cause));
    return std::string(name_of(cause.blame.kind)) + ' ' + culprit_of(trace, cause.activity) + ' ' +
           std::string(function.empty() ? "-" : function);
  }
  std::string text() const { return as_text(*explanation, {}); }

  Us period = 5780;
  Us phase = 1000;
  Sketch sketch;
  Actor& loop = sketch.actor("loop");
  Trace trace;
  std::optional<explain::Explanation> explanation;

 private:
  CallsiteId add_python_call(CallsiteId parent, const std::string& name, const std::string& file) {
    BinaryId& binary = binaries_[file];
    if (!binary) binary = sketch.builder.add(Binary{.path = sketch.text(file)});
    return sketch.builder.add(Callsite{.parent_id = parent,
                                       .binary_id = binary,
                                       .function = sketch.text(name),
                                       .file = sketch.text(file),
                                       .line = 11});
  }

  CallsiteId add_callsite(CallsiteId parent, const std::string& word) {
    if (const size_t at = word.find('@'); at != std::string::npos)
      return add_python_call(parent, word.substr(0, at), word.substr(at + 1));
    const size_t colon = word.find("::") == word.find(':') ? std::string::npos : word.find(':');
    const std::string library = colon == std::string::npos ? "app" : word.substr(0, colon);
    const std::string name = word.substr(colon + 1);
    BinaryId& binary = binaries_[library];
    if (!binary) {
      binary = sketch.builder.add(
          Binary{.path = sketch.text("/lib/" + library + ".so"), .is_kernel = library == "kernel"});
    }
    const bool has_lines = library == "app" && name != "?";
    return sketch.builder.add(Callsite{.parent_id = parent,
                                       .binary_id = binary,
                                       .function = name == "?" ? StringId() : sketch.text(name),
                                       .file = has_lines ? sketch.text("src/app.cc") : StringId(),
                                       .line = has_lines ? MaybeInt(88) : MaybeInt()});
  }

  std::map<std::pair<CallsiteId, std::string>, CallsiteId> callsites_;
  std::map<std::string, BinaryId> binaries_;
  std::map<ThreadId, Us> until_sample_;
};

class Functions : public SampledLoop, public testing::Test {};

}  // namespace weft::test
