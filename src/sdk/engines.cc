#include "sdk/engines.h"

#include "sdk/catalogue.h"
#include "sdk/gates.h"
#include "sdk/process.h"

namespace weft::sdk {
namespace {

using namespace format;

// Open addressing, by the engine's id. It is at most half full, so a search always ends.
constexpr size_t kBuckets = 2 * kMaxNames;
uint16_t notes_by_engine[kBuckets];

uint64_t engine_of(uint16_t id) { return note_of(id)[1]; }

/// Moves `bucket` on to that of `engine`, or to an empty one, and returns what it holds.
uint16_t search(uint64_t engine, size_t& bucket) {
  for (;; bucket = (bucket + 1) % kBuckets) {
    const uint16_t id = load<kAcquire>(notes_by_engine[bucket]);
    if (id == kInlineName || engine_of(id) == engine) return id;
  }
}

}  // namespace

void remember_engine(uint16_t id) {
  if (id == kInlineName) return;
  size_t bucket = engine_of(id) % kBuckets;
  while (search(engine_of(id), bucket) == kInlineName) {
    replace(notes_by_engine[bucket], kInlineName, id);
  }
}

bool records_engine(weft_engine engine) {
  if (engine.id == 0 || !is_recording()) return false;
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr || load<kRelaxed>(buffer->control().orders.engine_filter_count) == 0) {
    return true;
  }
  size_t bucket = engine.id % kBuckets;
  const uint16_t id = search(engine.id, bucket);
  return id == kInlineName || engine_is_on(id);
}

bool records_stall(weft_engine engine, weft_stall_kind kind) {
  const Buffer* buffer = records_engine(engine) ? joined_buffer() : nullptr;
  return buffer != nullptr &&
         (load<kRelaxed>(buffer->control().orders.stalls_left_out) >> (kind & 31) & 1) == 0;
}

}  // namespace weft::sdk
