#include "device/notes.h"

#include <fmt/core.h>

#include "format/packer.h"

namespace weft::device {

using namespace format;

std::vector<Word> core_notes(const Catalogue& device, const Core& core) {
  Draft identity(RecordType::kCore);
  identity.payload().text(device.name.c_str()).text(core.name.c_str());
  std::vector<Word> notes(identity.record(), identity.record() + identity.size());
  if (!device.firmware.empty()) {
    Draft version(RecordType::kMetadata);
    version.payload().text((device.name + " firmware").c_str()).text(device.firmware.c_str());
    notes.insert(notes.end(), version.record(), version.record() + version.size());
  }
  notes.insert(notes.end(), core.names.begin(), core.names.end());
  return notes;
}

uint64_t clock_id(const Catalogue& device, uint32_t life, uint64_t boot) {
  return name_id(fmt::format("{} {} {}", device.name, life, boot).c_str());
}

std::vector<Word> clock_note(const Catalogue& device, uint64_t clock, size_t ordinal) {
  const std::string name =
      ordinal == 1 ? device.name : fmt::format("{} after reset {}", device.name, ordinal - 1);
  Draft note(RecordType::kClockName);
  note.payload().word(clock).word(device.ticks_per_second).word(64).text(name.c_str());
  return {note.record(), note.record() + note.size()};
}

}  // namespace weft::device
