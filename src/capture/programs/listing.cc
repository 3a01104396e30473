#include "capture/programs/listing.h"

#include <cstring>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "base/processes.h"
#include "base/text.h"
#include "capture/programs/mapped_buffer.h"
#include "capture/programs/user_folders.h"
#include "format/buffer_notes.h"

namespace weft {
namespace {

using namespace format;

// As in weft/detail/sites.h.
constexpr uint16_t kEventSite = 0;
constexpr uint16_t kLogSite = 1;

void add_names(const Buffer& buffer, ListedProgram& program) {
  std::map<uint64_t, std::string> devices;
  for (uint32_t id = 1; id < kMaxNames; ++id) {
    Word note[kMaxNoteWords];
    const size_t words = copy_catalogue_entry(buffer, id, note);
    if (words == 0) continue;
    const Head head = Head::unpack(note[0]);
    ByteCursor payload(std::as_bytes(std::span(note + 1, words - 1)));
    const auto text = [&] { return to_utf8(payload.text(sizeof(Word))); };
    if (head.type == RecordType::kEventName) {
      const std::string category = text();
      if (head.id == kEventSite) program.events_by_category[category].insert(text());
      if (head.id == kLogSite) program.log_sources.insert(category);
      continue;
    }
    const auto subject = payload.read<uint64_t>();
    if (head.type == RecordType::kStreamName) {
      program.streams.insert(text());
    } else if (head.type == RecordType::kDeviceName) {
      program.engines_by_device.try_emplace(devices[subject] = text());
    } else if (head.type == RecordType::kEngineName) {
      const std::string& device = devices[payload.read<uint64_t>()];
      program.engines_by_device[device].insert(text());
    }
  }
}

}  // namespace

std::vector<ListedProgram> list_programs() {
  // A process has a buffer for each copy of the library.
  std::map<std::pair<uint64_t, uint32_t>, ListedProgram> programs;
  for (const BufferPlace& place : reusable_buffers(kBufferSuffix)) {
    try {
      const MappedBuffer buffer(place);
      if (!buffer.has_writer()) continue;
      ProcessInfo process = buffer->header().process;
      // A daemon goes on in the buffer of the process that started it.
      if (const uint32_t child = load<kRelaxed>(buffer->control().last_forked);
          child != 0 && !process_is_running(static_cast<pid_t>(process.pid))) {
        process.pid = child;
      }
      ListedProgram& program = programs[{process.pid, buffer.owner()}];
      program.pid = process.pid;
      program.uid = buffer.owner();
      program.name = to_utf8({process.name, strnlen(process.name, sizeof process.name)});
      program.command =
          to_utf8({process.command, strnlen(process.command, sizeof process.command)});
      program.buffer_bytes += uint64_t{buffer->slot_count()} * kSlotBytes;
      const uint32_t recorder = load<kRelaxed>(buffer->control().orders.recorder);
      if (process_is_running(static_cast<pid_t>(recorder))) program.recorder = recorder;
      add_names(*buffer, program);
    } catch (const Error& error) {
      if (place.exists()) warn(error.what());
    }
  }
  std::vector<ListedProgram> listed;
  listed.reserve(programs.size());
  for (auto& [key, program] : programs) listed.push_back(std::move(program));
  return listed;
}

}  // namespace weft
