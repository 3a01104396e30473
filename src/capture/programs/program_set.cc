#include "capture/programs/program_set.h"

#include <fmt/core.h>

#include "base/error.h"

namespace weft {

using namespace format;

ProgramSet::ProgramSet(Lobby& lobby, const CaptureContext& context,
                       std::function<uint32_t()> new_source,
                       std::function<void(const std::string&)> tell)
    : lobby_(lobby),
      context_(context),
      new_source_(std::move(new_source)),
      tell_(std::move(tell)) {}

void ProgramSet::admit_arrivals(const std::function<void(ProgramSource&)>& joined) {
  const Lobby::Arrivals arrivals = lobby_.take_arrivals();
  for (const BufferPlace& place : arrivals.buffers) {
    if (ProgramSource* program = admit(place)) {
      ++context_.report.processes;
      joined(*program);
    }
  }
  for (const Lobby::Failure& failure : arrivals.failures) note_failure(failure);
}

ProgramSource* ProgramSet::admit(const BufferPlace& place) {
  std::optional<MappedBuffer> buffer;
  try {
    buffer.emplace(place);
  } catch (const Error&) {
    // A dormant program that exits removes its buffer.
    if (!place.exists()) return nullptr;
    ++context_.report.unreadable_buffers;
    SourceStream notes(context_.sink, kCaptureSource);
    notes.add_loss(LossKind::kNoBuffer, 0, kTraceClock, read_ticks(kTraceClock),
                   read_ticks(kTraceClock));
    notes.flush();
    if (!lobby_.has_reusable_buffers()) place.remove();
    return nullptr;
  }

  const Orders& orders = context_.announcement.orders;
  const uint32_t recorder = load<kOrdered>((*buffer)->control().orders.recorder);
  const bool dormant = lobby_.has_reusable_buffers() && recorder != orders.recorder;
  if (dormant) {
    const uint64_t pid = load<kRelaxed>((*buffer)->header().process.pid);
    if (!buffer->has_writer()) return nullptr;
    if (!buffer->claim()) {
      context_.report.met_busy_program = true;
      tell_(fmt::format("process {} is left out, since process {} is recording it", pid, recorder));
      return nullptr;
    }
    try {
      buffer->wake(context_.announcement);
    } catch (const Error&) {
      buffer->release(false, "");
      note_failure({pid, ENOSPC});
      return nullptr;
    }
  }

  ProgramSource& program = programs_.emplace_back(std::move(*buffer), new_source_(), context_);
  if (dormant) program.begin_anew();
  // It may have read the announcement just before the start.
  if ((orders.flags & kNotStarted) == 0 &&
      load<kOrdered>(program.buffer()->header().recording) == 0) {
    start_recording(*program.buffer(), read_ticks(kTraceClock));
  }
  return &program;
}

void ProgramSet::note_failure(const Lobby::Failure& failure) {
  const std::string name = std::to_string(failure.pid);
  const Timestamp time = now();
  SourceStream stream(context_.sink, new_source_());
  Draft process(RecordType::kProcess);
  process.payload().word(failure.pid).word(0).text(name.c_str()).text("");
  stream.add_note(process);
  stream.add_loss(LossKind::kNoBuffer, 0, kTraceClock, static_cast<uint64_t>(time),
                  static_cast<uint64_t>(time));
  stream.flush();
  context_.report.loss(LossKind::kNoBuffer).add("in process " + name, 0, time, time);
  context_.report.no_buffer_error = failure.error;
}

void ProgramSet::remove_ended() {
  programs_.remove_if([](ProgramSource& program) {
    if (program.is_alive()) return false;
    program.finish();
    program.buffer().release(true, "");
    return true;
  });
}

void ProgramSet::stop() {
  for (const ProgramSource& program : programs_)
    stop_recording(*program.buffer(), read_ticks(kTraceClock));
}

void ProgramSet::finish() {
  for (ProgramSource& program : programs_) program.finish();
}

void ProgramSet::release(bool succeeded, std::string_view farewell) {
  stop();
  for (const ProgramSource& program : programs_) {
    if (lobby_.has_reusable_buffers()) program.buffer().put_to_sleep();
    program.buffer().release(succeeded, farewell);
  }
  programs_.clear();
}

}  // namespace weft
