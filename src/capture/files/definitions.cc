#include "capture/files/definitions.h"

#include "capture/files/notes.h"
#include "format/buffer.h"

namespace weft {

using namespace format;

void Definitions::add(std::span<const Word> note) {
  // A whole catalogue, and as much again for the names of threads.
  if (notes_.size() < 2 * kNameWords) notes_.insert(notes_.end(), note.begin(), note.end());
}

void Definitions::add(const Sync& sync) {
  if (syncs_.size() >= kSyncEntries && !syncs_.contains(sync.clock)) return;
  auto& newest = syncs_.try_emplace(sync.clock, std::array{sync, sync}).first->second;
  newest = {newest[1], sync};
}

std::vector<Word> Definitions::notes() const {
  Notes notes;
  notes.add(notes_);
  for (const auto& [clock, newest] : syncs_) {
    for (const Sync& sync : newest) notes.add_sync(sync);
  }
  return notes.words;
}

}  // namespace weft
