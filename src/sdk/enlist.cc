#include "sdk/enlist.h"

#include <strings.h>
#include <sys/file.h>
#include <weft/weft.h>

#include "sdk/agent.h"
#include "sdk/beacon.h"
#include "sdk/buffer_file.h"
#include "sdk/buffer_memory.h"
#include "sdk/lease.h"
#include "sdk/prctl.h"
#include "sdk/process.h"
#include "sdk/requests.h"
#include "sdk/system.h"

/// Horizon's own runtime, to which the HB_UCP_ variables then belong.
extern "C" [[gnu::weak, gnu::visibility("default")]] int hbUCPSubmitTask(void*, void*);

namespace weft::sdk {
namespace {

using namespace format;

constexpr uint32_t kDefaultReusableSlots = 2048;

Path runtime_folder;
Path capture_folder;
Path ring_file;
uint32_t reusable_slots = kDefaultReusableSlots;

char reusable_file[kFileNameBytes];
/// This process called the agent, and so passes on its last words.
bool called_agent;
/// It did so from weft_start.
bool began_capture;

bool is_true(const char* name) {
  const char* value = variable(name);
  return value != nullptr && (strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0);
}

/// Also for a value that makes no sense, which the agent explains.
bool ucp_asks_for_capture() {
  const char* perfetto = variable("HB_UCP_ENABLE_PERFETTO");
  const char* level = variable("HB_UCP_TRACE_LOG_LEVEL");
  return hbUCPSubmitTask == nullptr &&
         ((perfetto != nullptr && strcmp(perfetto, "0") != 0 &&
           strcasecmp(perfetto, "false") != 0) ||
          (level != nullptr && (level[0] < '1' || level[0] > '6' || level[1] != '\0')));
}

const char* where_the_agent_was_sought() {
  return variable("WEFT_AGENT") != nullptr ? "at WEFT_AGENT" : "beside libweft or on PATH";
}

void read_buffer_size() {
  const char* text = variable("WEFT_BUFFER");
  if (text == nullptr) return;
  char* unit = nullptr;
  double bytes = strtod(text, &unit);
  unit += strspn(unit, " ");
  if (const char* power = *unit != '\0' ? strchr("KkMmGg", *unit) : nullptr) {
    bytes *= *power == 'K' || *power == 'k'   ? 0x1p10
             : *power == 'M' || *power == 'm' ? 0x1p20
                                              : 0x1p30;
    unit += strncasecmp(unit + 1, "ib", 2) == 0 ? 2 : 1;
  }
  if (*unit == 'B' || *unit == 'b') ++unit;
  if (unit[strspn(unit, " \t\r\n")] == '\0' && bytes >= kMinSlots * kSlotBytes &&
      bytes <= double{kMaxSlots} * kSlotBytes) {
    reusable_slots = static_cast<uint32_t>(bytes / kSlotBytes);
  } else {
    say("weft: WEFT_BUFFER is no size from 64K to 16G, so it is ignored\n");
  }
}

void choose_ring_file() {
  const char* output = variable("WEFT_OUTPUT");
  if (output == nullptr) output = "trace";
  const char* dot = strrchr(output, '.');
  const size_t stem = dot != nullptr && strchr(dot, '/') == nullptr ? dot - output : strlen(output);
  ring_file.set("%.*s", static_cast<int>(stem), output);
}

/// Another process must not replace a ring that is still being written.
bool enlist_in_ring_file(Buffer& buffer) {
  static Path path;
  path.set("%s.weft", ring_file.text);
  if (const Descriptor old(AT_FDCWD, path.text, O_RDONLY | O_NONBLOCK);
      old >= 0 && flock(old, LOCK_EX | LOCK_NB) != 0) {
    path.set("%s.%d.weft", ring_file.text, getpid());
  }
  if (create_ring_file(path.text, buffer)) {
    say("weft: found no weft-agent %s, so only the newest events are kept, in %s\n",
        where_the_agent_was_sought(), path.text);
    return true;
  }
  say("weft: found no weft-agent, and cannot write %s: %m\n", path.text);
  return false;
}

bool enlist_reusably(bool is_public, Buffer& buffer) {
  if (create_reusable_buffer({runtime_folder.text, reusable_slots, is_public}, buffer,
                             reusable_file)) {
    return true;
  }
  say("weft: cannot make a buffer in %s: %m; see weft doctor\n", runtime_folder.text);
  return false;
}

void pass_on_farewell(const Buffer& buffer) {
  if (is_confined()) return;
  const Undisturbed undisturbed;
  Control& control = buffer.control();
  if (load<kAcquire>(control.orders.recorder) != 0) {
    say(has_recorder(buffer) ? "weft: weft-agent is still writing the trace\n"
                             : "weft: weft-agent has died; weft recover rescues the events\n");
  } else {
    say("%.*s", static_cast<int>(sizeof control.farewell), control.farewell);
  }
}

/// The last process to exit waits for the file, and passes on the agent's last words.
void leave_callers_capture(const Buffer& buffer) {
  // Each process of a capture that ended early has its last words, and one is enough.
  if (load<kAcquire>(buffer.control().orders.recorder) == 0) {
    if (called_agent) pass_on_farewell(buffer);
    return;
  }
  const bool has_forked = load<kOrdered>(buffer.control().has_forked) != 0;
  // Only the loss of its presence tells the agent that no forked process is left, and that takes
  // munmap.
  if (has_forked && is_confined()) return;
  if (has_forked) withdraw_presence();
  replace(commons().caller, own_pid(), 0);
  if (load<kOrdered>(commons().caller) == 0 && take_leave(buffer)) pass_on_farewell(buffer);
}

void read_environment() {
  const char* runtime = variable(kRuntimeVariable);
  runtime_folder.set("%s", runtime != nullptr ? runtime : kDefaultRuntimeFolder);
  read_buffer_size();

  // Within a capture, even one that has ended, a second agent would replace its file.
  if (variable(kCaptureVariable) == nullptr) {
    const bool own = variable("WEFT_OUTPUT") != nullptr || variable("WEFT_CONFIG") != nullptr;
    if (own || ucp_asks_for_capture()) {
      const AgentReply reply = own ? call_agent({}, true) : call_agent({"--ucp"}, true);
      called_agent = reply == AgentReply::kReady;
      if (reply == AgentReply::kMissing) choose_ring_file();
    } else if (is_true("WEFT_SYSTEM")) {
      call_agent({"--dormant"}, true);
    }
  }
}

bool enlist_in_capture(Buffer& buffer) {
  const Joining joining =
      capture_folder.empty() ? Joining::kUnreachable : create_buffer(capture_folder.text, buffer);
  if (joining == Joining::kUnreachable) report_absence(errno);
  return joining == Joining::kJoined;
}

}  // namespace

bool enlist(Buffer& buffer) {
  read_environment();
  if (!ring_file.empty()) return enlist_in_ring_file(buffer);
  const char* folder = variable(kCaptureVariable);
  if (folder != nullptr) capture_folder.set("%s", folder);
  if ((folder != nullptr || follow_beacon(capture_folder)) && enlist_in_capture(buffer))
    return true;
  return is_true("WEFT_SYSTEM") && enlist_reusably(true, buffer);
}

bool enlist_privately(Buffer& buffer) { return enlist_reusably(false, buffer); }

bool start_own_capture(const char* output) {
  if (reusable_file[0] == '\0') return false;
  const AgentReply reply =
      call_agent({"--buffer", reusable_file, "--output", output != nullptr ? output : ""}, false);
  if (reply == AgentReply::kMissing)
    say("weft: found no weft-agent %s, so nothing is recorded\n", where_the_agent_was_sought());
  began_capture = reply == AgentReply::kReady;
  return began_capture;
}

bool has_own_capture(const Buffer& buffer) {
  return began_capture && is_ordered(buffer, kAwaitAtExit);
}

bool end_own_capture(const Buffer& buffer) {
  stop_recording(buffer, weft_now_ns());
  const bool complete = await_recorder(buffer);
  pass_on_farewell(buffer);
  __atomic_and_fetch(&buffer.control().orders.flags, ~kAwaitAtExit, kOrdered);
  return complete;
}

void sign_off(const Buffer& buffer) {
  if (lineage() != nullptr) {
    mark_leases_as_exited(buffer);
  } else {
    store<kOrdered>(buffer.control().exited, 1);
  }
  if (has_own_capture(buffer)) {
    end_own_capture(buffer);
  } else if (is_ordered(buffer, kAwaitAtExit) && buffer.control().reusable == 0) {
    leave_callers_capture(buffer);
  }
}

void forget_parents_enlistment() { called_agent = began_capture = false; }

}  // namespace weft::sdk
