#include "sdk/gates.h"

#include <string.h>
#include <sys/mman.h>

#include "format/rules.h"
#include "sdk/buffer_memory.h"
#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/watch.h"

namespace weft::sdk {
namespace {

using namespace format;

// Older loaders ignore an alignment beyond their page size.
char gate_space[2 * kLargestPage];
bool switched_off[kMaxNames];  // by the id of a kCategory note
uint32_t switches;
/// 1 + Control::wakings at weft_stop, or 0.
uint32_t paused_in;

/// The gate of is_recording. Others but kListeningGate belong to the name with their id.
constexpr size_t kRecordingGate = kInlineName;

char* gates() {
  return gate_space + (-reinterpret_cast<uintptr_t>(gate_space) & (kLargestPage - 1));
}

bool has_forked(const Buffer& buffer) { return load<kOrdered>(buffer.control().has_forked) != 0; }

// The processes in a buffer share its gates, but each switches and pauses by itself. Once they may
// differ, these two clear `lasting`: the gate then stays undecided, and its site asks each time.
bool is_switched_off(const Buffer& buffer, const char* category, bool& lasting) {
  if (load<kOrdered>(switches) == 0 && !has_forked(buffer)) return false;
  Draft note(RecordType::kCategory);
  note.payload().text(category);
  const uint16_t id = find_note(note);
  if ((load<kOrdered>(buffer.control().category_differs[id / 8]) >> id % 8 & 1) != 0)
    lasting = false;
  return load<kOrdered>(switched_off[id]);
}

bool records(const Buffer* buffer, bool& lasting) {
  if (buffer == nullptr || load<kOrdered>(buffer->header().recording) == 0) return false;
  const Control& control = buffer->control();
  if (load<kOrdered>(control.pause_differs) != 0) lasting = false;
  return load<kOrdered>(paused_in) != 1 + load<kRelaxed>(control.wakings);
}

char gate_for(bool on) { return on ? kGateOn : kGateOff; }

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

/// What the capture's rules and the program's switches make of an event or log.
char wanted_gate(const Buffer& buffer, const weft_site_& site, bool& lasting) {
  const char* category = or_empty(site.category);
  Settings& settings = buffer.header().settings;
  if (is_switched_off(buffer, category, lasting)) return kGateOff;
  return site.kind == WEFT_SITE_LOG_ ? log_gate(settings, category, WEFT_INFO)
                                     : event_gate(settings, category, or_empty(site.name));
}

/// `lasting` is cleared if the site must ask again next time.
char evaluate(const Buffer* buffer, const weft_site_& site, bool& lasting) {
  if (buffer == nullptr) return kGateOff;
  const bool watching = watches_events(*buffer);
  if (!watching && !records(buffer, lasting)) return kGateOff;
  if (site.kind == WEFT_SITE_TASK_ARGS_) return gate_for(records(buffer, lasting));
  const char wanted = wanted_gate(*buffer, site, lasting);
  // The event that starts the recording is in it, and so is the one that stops it.
  const bool recorded_before = records(buffer, lasting);
  if (watching && site.kind != WEFT_SITE_LOG_ &&
      count_event(*buffer, or_empty(site.category), or_empty(site.name), wanted == kGateOn))
    lasting = false;
  return recorded_before || records(buffer, lasting) ? wanted : kGateOff;
}

/// Whoever changes the answer counts a generation, and then resets the gates. If that overlaps
/// with this, the stale answer must not stay.
template <typename Evaluate>
[[gnu::noinline]] char decide(char& gate, Evaluate evaluate) {
  joined_buffer();
  const uint32_t switches_before = load<kOrdered>(switches);
  const Buffer* buffer = joined_buffer();
  const auto generation = [buffer] {
    return buffer != nullptr ? load<kOrdered>(buffer->header().generation) : 0;
  };
  const uint32_t generation_before = generation();
  bool lasting = true;
  const char answer = evaluate(buffer, lasting);
  if (!lasting) return answer;
  store<kOrdered>(gate, answer);
  if (generation() != generation_before || load<kOrdered>(switches) != switches_before) {
    store<kOrdered>(gate, kGateUndecided);
  }
  return answer;
}

template <typename Evaluate>
char consult(size_t id, Evaluate evaluate) {
  const char known = load<kRelaxed>(gates()[id]);
  return known != kGateUndecided ? known : decide(gates()[id], evaluate);
}

[[gnu::noinline]] uint16_t intern_site(const weft_site_& site, Share share) {
  // Logs have gates of their own, even beside an event of the same name.
  Draft note(RecordType::kEventName, site.kind == WEFT_SITE_DYNAMIC_
                                         ? uint16_t{WEFT_SITE_EVENT_}
                                         : static_cast<uint16_t>(site.kind));
  pack_event_name(site, note.payload());
  return intern(note, share);
}

/// What a site keeps as its `id`: the low half of the head of a kBegin, ready for the hot path.
uint32_t begin_head_start(const weft_site_& site, uint16_t id) {
  uint8_t arguments = 0;
  for (const char* key = site.keys; *key != '\0'; key += strlen(key) + 1) ++arguments;
  return static_cast<uint32_t>(Head{RecordType::kBegin, arguments, id, 0}.pack());
}

}  // namespace

bool share_gates(int buffer_file) {
  return mmap(gates(), kLargestPage, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, buffer_file,
              offsetof(BufferPrefix, gates)) != MAP_FAILED;
}

void unshare_gates() { map_private(gates(), kLargestPage); }

void reset_own_gates() {
  fetch_add(switches, 1);
  if (const Buffer* buffer = buffer_if_joined()) fetch_add(buffer->header().generation, 1);
  fence<kOrdered>();
  for (uint32_t id = catalogue_size(); id-- > 0;) store<kRelaxed>(gates()[id], kGateUndecided);
  store<kRelaxed>(gates()[kListeningGate], kGateUndecided);
}

void set_paused(const Buffer& buffer, bool paused) {
  const uint32_t mark = paused ? 1 + load<kRelaxed>(buffer.control().wakings) : 0;
  if (exchange(paused_in, mark) == mark) return;
  if (has_forked(buffer)) store<kOrdered>(buffer.control().pause_differs, 1);
  reset_own_gates();
}

bool is_recording() {
  return consult(kRecordingGate, [](const Buffer* buffer, bool& lasting) {
           return gate_for(records(buffer, lasting));
         }) == kGateOn;
}

int decide_site(weft_site_& site, Share share) {
  const uint16_t id = intern_site(site, share);
  const auto evaluate_site = [&site](const Buffer* buffer, bool& lasting) {
    return evaluate(buffer, site, lasting);
  };
  if (id == kInlineName) {
    // With no gate of its own, the site asks each time; but only while it could be on.
    bool unused = false;
    return weft_recording() ? evaluate_site(joined_buffer(), unused) : kGateOff;
  }
  store<kRelease>(site.id, begin_head_start(site, id));
  store<kRelease>(site.gate, &gates()[id]);
  return consult(id, evaluate_site);
}

int foresee_gate(const weft_site_& site) {
  const Buffer* buffer = weft_recording() ? joined_buffer() : nullptr;
  if (buffer == nullptr) return kGateOff;
  if (site.kind != WEFT_SITE_LOG_ && watches_events(*buffer)) return kGateOn;
  bool unused = false;
  return is_recording() ? wanted_gate(*buffer, site, unused) : kGateOff;
}

bool engine_is_on(uint16_t id) {
  return consult(id, [id](const Buffer* buffer, bool&) {
           // The name follows the head and two ids.
           const auto* name = reinterpret_cast<const char*>(note_of(id) + 3);
           return gate_for(buffer != nullptr && engine_is_wanted(buffer->control().orders, name));
         }) == kGateOn;
}

void pack_event_name(const weft_site_& site, Packer& packer) {
  packer.text(site.category).text(site.name);
  for (const char* key = site.keys; *key != '\0'; key += strlen(key) + 1) packer.text(key);
}

}  // namespace weft::sdk

using namespace weft::format;
using namespace weft::sdk;

int weft_site_decide_(weft_site_* site) {
  return decide_site(*site, site->kind == WEFT_SITE_DYNAMIC_ ? Share::kDynamicName : Share::kSite);
}

bool weft_recording() {
  return consult(kListeningGate, [](const Buffer* buffer, bool& lasting) {
           return gate_for(records(buffer, lasting) ||
                           (buffer != nullptr && awaits_event(*buffer)));
         }) == kGateOn;
}

void weft_category_enable(const char* category, bool enabled) {
  Draft note(RecordType::kCategory);
  note.payload().text(category);
  const uint16_t id = intern(note, Share::kHandle);
  if (id == kInlineName || exchange(switched_off[id], !enabled) != enabled) return;
  if (const Buffer* buffer = joined_buffer(); buffer != nullptr && has_forked(*buffer))
    __atomic_or_fetch(&buffer->control().category_differs[id / 8], 1 << id % 8, kOrdered);
  reset_own_gates();
}
