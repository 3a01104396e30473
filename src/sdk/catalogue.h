// The notes that give names to ids. They are kept in private memory, and copied to a part of the
// buffer that is never overwritten. Processes that share a buffer take their ids from it, and adopt
// each other's notes. Lock-free.
#pragma once

#include "format/buffer.h"
#include "format/packer.h"

namespace weft::sdk {

/// How many eighths of the catalogue may be full for a note still to get in, so that a flood of
/// names made at run time leaves room for those that matter more.
enum class Share : uint32_t { kDynamicName = 4, kSite = 7, kHandle = 8 };

/// The id of a note, the same for the same content. kInlineName if there is no room.
uint16_t intern(format::Draft& note, Share share);

/// kInlineName if the note is not there.
uint16_t find_note(format::Draft& note);

const format::Word* note_of(uint16_t id);
/// Zero if this process has no note with that id.
uint64_t hash_of_note(uint16_t id);

/// No note has this id or a higher one.
uint32_t catalogue_size();
size_t catalogue_bytes();

/// Puts a note into the trace: through the catalogue if there is room, else among the events.
/// Returns what `intern` does.
uint16_t declare(format::Draft& note, Share share);

/// Copies all notes so far to a new buffer.
void publish_catalogue(const format::Buffer& buffer);

/// From the first of these until the second, ids come from the buffer. No other thread may be
/// adding a note during the first.
void share_catalogue(const format::Buffer& buffer);
void unshare_catalogue();

}  // namespace weft::sdk
