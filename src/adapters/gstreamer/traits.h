// What sort of element something is, by its type and its class.
#pragma once

#include "adapters/gstreamer/backlog.h"
#include "adapters/gstreamer/library.h"

namespace weft::gstreamer {

enum class Role : uint8_t {
  kOther,
  kSource,
  kAppSource,
  kQueue,
  /// It passes a buffer on at once, or drops it.
  kGate,
  /// It passes a buffer on at once, or has no use for it.
  kSwitch,
  kSink,
  kAppSink,
  /// It waits for the sound card, which is its clock.
  kAudioSink,
};

struct Traits {
  Role role = Role::kOther;
  Flow flow = Flow::kInOrder;
  /// It takes frames out of a container, or out of packets.
  bool unpacks = false;
  /// It finds frames in a stream of bytes.
  bool parses = false;
  /// It makes a container, packets or such bytes.
  bool packs = false;
  /// It joins streams, and may push a header or a blank before it has any input.
  bool joins = false;
  /// A queue that may write a stream of bytes to a file, and read it back in other pieces.
  bool may_spool = false;
  /// It only routes buffers.
  bool is_plumbing = false;

  bool is_sink() const {
    return role == Role::kSink || role == Role::kAppSink || role == Role::kAudioSink;
  }
};

Traits traits_of(GstElement* element);

/// The properties that matter, which the program may change at any time.
struct Settings {
  /// Which buffer a full queue or appsink drops.
  enum class Leak : uint8_t { kNone, kNewest, kOldest };

  Leak leak = Leak::kNone;
  /// 0 for any number.
  size_t most_buffers = 0;
  /// An appsink gives the program a buffer at a time.
  bool lends_buffers = false;
  /// A sink drops what is later than this; kNoTime if it never does.
  Ns max_lateness = kNoTime;
  bool reports_drops = false;
  bool is_live = false;
  /// A source's timestamps are when its buffers were captured.
  bool stamps_captures = false;
};

Settings settings_of(GstElement* element);

}  // namespace weft::gstreamer
