// A gate is the byte that a site tests. Sites point at theirs for ever, so the gates stay at one
// address, and the buffer's gate pages are mapped over it. Fresh pages are all undecided.
#pragma once

#include <weft/weft.h>

#include "format/buffer.h"
#include "format/packer.h"
#include "sdk/catalogue.h"

namespace weft::sdk {

/// Maps the gates of a buffer file, through which the recorder can switch sites.
bool share_gates(int buffer_file);
void unshare_gates();

/// After a change that only this process knows of: every site decides anew.
void reset_own_gates();

/// For this process, until the capture ends.
void set_paused(const format::Buffer& buffer, bool paused);

/// Whether records without a name are written. weft_recording is also true while the start waits
/// for an event, because events with names made at run time ask that first.
bool is_recording();

/// Gives the site its id and gate, and returns the lowest level that is recorded there. It counts
/// as an event for a capture that waits for one.
int decide_site(weft_site_& site, Share share);
/// That level, with no such effects. While a capture waits for an event, any might matter.
int foresee_gate(const weft_site_& site);

/// Whether the runs of the engine with this kEngineName note are recorded.
bool engine_is_on(uint16_t id);

/// The payload of a site's kEventName note.
void pack_event_name(const weft_site_& site, format::Packer& packer);

}  // namespace weft::sdk
