#include "sdk/gates.h"

#include <string.h>
#include <sys/mman.h>

#include "sdk/buffer_file.h"
#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/rules.h"

namespace weft::sdk {
namespace {

using namespace format;

// Older loaders ignore an alignment beyond their page size.
char gate_space[2 * kLargestPage];
bool switched_off[kMaxNames];  // by the id of a kCategory note
uint32_t switches;

/// By name id. The first is the gate of records that have no name.
char* gates() {
  return gate_space + (-reinterpret_cast<uintptr_t>(gate_space) & (kLargestPage - 1));
}

bool is_switched_off(const char* category) {
  if (load<kOrdered>(switches) == 0) return false;
  Draft note(RecordType::kCategory);
  note.payload().text(category);
  return load<kOrdered>(switched_off[find_note(note)]);
}

char evaluate(const Buffer* buffer, const weft_site_* site) {
  if (buffer == nullptr || load<kOrdered>(buffer->header().recording) == 0) return kGateOff;
  if (site == nullptr || site->kind == WEFT_SITE_TASK_ARGS_) return kGateOn;
  const char* category = site->category != nullptr ? site->category : "";
  if (is_switched_off(category)) return kGateOff;
  Settings& settings = buffer->header().settings;
  if (site->kind == WEFT_SITE_LOG_) return log_gate(settings, category);
  return event_gate(settings, category, site->name != nullptr ? site->name : "");
}

/// Whoever changes the answer counts a generation, and then resets the gates. If that overlaps
/// with this, the stale answer must not stay.
char decide(char& gate, const weft_site_* site) {
  const Buffer* buffer = joined_buffer();
  const auto generation = [buffer] {
    return load<kOrdered>(switches) +
           (buffer != nullptr ? load<kOrdered>(buffer->header().generation) : 0);
  };
  const uint32_t before = generation();
  const char answer = evaluate(buffer, site);
  store<kOrdered>(gate, answer);
  if (generation() != before) store<kOrdered>(gate, kGateUndecided);
  return answer;
}

[[gnu::noinline]] uint16_t intern_site(const weft_site_& site) {
  // Logs have gates of their own, even beside an event of the same name.
  Draft note(RecordType::kEventName, site.kind == WEFT_SITE_DYNAMIC_
                                         ? uint16_t{WEFT_SITE_EVENT_}
                                         : static_cast<uint16_t>(site.kind));
  pack_event_name(site, note.payload());
  return intern(note, site.kind == WEFT_SITE_DYNAMIC_ ? Share::kDynamicName : Share::kSite);
}

/// What a site keeps as its `id`: the low half of the head of a kBegin, ready for the hot path.
uint32_t begin_head_start(const weft_site_& site, uint16_t id) {
  uint8_t arguments = 0;
  for (const char* key = site.keys; *key != '\0'; key += strlen(key) + 1) ++arguments;
  return static_cast<uint32_t>(Head{RecordType::kBegin, arguments, id, 0}.pack());
}

}  // namespace

bool share_gates(int buffer_file) {
  return mmap(gates(), kLargestPage, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED | MAP_POPULATE,
              buffer_file, offsetof(BufferPrefix, gates)) != MAP_FAILED;
}

void unshare_gates() { map_private(gates(), kLargestPage); }

void pack_event_name(const weft_site_& site, Packer& packer) {
  packer.text(site.category).text(site.name);
  for (const char* key = site.keys; *key != '\0'; key += strlen(key) + 1) packer.text(key);
}

}  // namespace weft::sdk

using namespace weft::format;
using namespace weft::sdk;

int weft_site_decide_(weft_site_* site) {
  const uint16_t id = intern_site(*site);
  if (id == kInlineName) {
    // With no gate of its own, the site asks each time; but only while it could be on.
    if (weft_recording()) return evaluate(joined_buffer(), site);
    return kGateOff;
  }
  char& gate = gates()[id];
  store<kRelease>(site->id, begin_head_start(*site, id));
  store<kRelease>(site->gate, &gate);
  const char known = load<kRelaxed>(gate);
  return known != kGateUndecided ? known : decide(gate, site);
}

bool weft_recording() {
  char& gate = gates()[kInlineName];
  const char known = load<kRelaxed>(gate);
  return (known != kGateUndecided ? known : decide(gate, nullptr)) == kGateOn;
}

void weft_category_enable(const char* category, bool enabled) {
  Draft note(RecordType::kCategory);
  note.payload().text(category);
  const uint16_t id = intern(note, Share::kHandle);
  if (id == kInlineName || exchange(switched_off[id], !enabled) == !enabled) return;
  fetch_add(switches, 1);
  fence<kOrdered>();
  for (uint32_t site = catalogue_size() - 1; site > 0; --site) {
    store<kRelaxed>(gates()[site], kGateUndecided);
  }
}
