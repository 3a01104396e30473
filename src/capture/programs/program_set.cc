#include "capture/programs/program_set.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "capture/adapters.h"
#include "capture/ledger.h"
#include "capture/programs/spare_memory.h"

namespace weft {

using namespace format;

namespace {

std::string reason_for(const Lobby::Failure& failure) {
  if (failure.cause == Lobby::Failure::kNoAdapters) {
    return fmt::format("it uses {}, and was started without the LD_PRELOAD that loads the adapters",
                       adapted_libraries());
  }
  const std::string error = std::generic_category().message(std::clamp(failure.error, 0, 255));
  if (failure.cause == Lobby::Failure::kUnreachable) {
    return fmt::format(
        "it could not reach {} ({}), as in a chroot; mount that there, and keep WEFT_CAPTURE",
        runtime_folder(), error);
  }
  switch (failure.error) {
    case EPROTONOSUPPORT: return "its libweft is of another version; link it again with this one";
    case ENOMEM:
    case EFBIG:
      return "a limit of its own left no room for a buffer; raise its ulimit -v, -l or -f";
    default:
      return fmt::format("no buffer could be made in {} ({}); make room there, or in its cgroup",
                         runtime_folder(), error);
  }
}

}  // namespace

ProgramSet::ProgramSet(Lobby& lobby, const CaptureContext& context,
                       std::function<uint32_t()> new_source,
                       std::function<void(const std::string&)> tell, std::function<void()> on_ring)
    : lobby_(lobby),
      context_(context),
      new_source_(std::move(new_source)),
      tell_(std::move(tell)),
      on_ring_(std::move(on_ring)) {
  context_.commons = lobby.commons();
  if (context_.commons != nullptr) doorbell_.emplace(*context_.commons, on_ring_);
}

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
    // Its program has ended, and another has swept it up.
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
    if (load<kRelaxed>((*buffer)->header().version) != kBufferVersion) {
      note_failure({pid, EPROTONOSUPPORT});
      return nullptr;
    }
    if (!buffer->claim()) {
      context_.report.met_busy_program = true;
      tell_(fmt::format("process {} is left out, since process {} is recording it", pid, recorder));
      return nullptr;
    }
    buffer->wake(context_.announcement);
  }

  ProgramSource& program = programs_.emplace_back(std::move(*buffer), new_source_(), context_);
  next_measure_ = {};
  has_newcomer_ = true;
  if (context_.commons == nullptr) {
    // A ring ends our giving way. The listening thread would otherwise inherit SCHED_IDLE from us.
    on_ring_();
    program.listen(on_ring_);
  }
  if (dormant) {
    measure_memory();
    program.buffer().reserve(
        (orders.flags & kReserveAll) != 0 ? context_.announcement.settings.slot_count : kLeadSlots,
        program.commons());
    if ((orders.flags & kReserveAll) != 0) program.buffer().clear_reserved_pages();
    program.begin_anew();
  }
  // It may have read the announcement just before the start.
  if ((orders.flags & kNotStarted) == 0 &&
      load<kOrdered>(program.buffer()->header().recording) == 0) {
    start_recording(*program.buffer(), read_ticks(kTraceClock));
  }
  return &program;
}

void ProgramSet::note_failure(const Lobby::Failure& failure) {
  // One that has told us may also be found by a search.
  if (failure.cause == Lobby::Failure::kUnreachable && !unreachable_.insert(failure.pid).second)
    return;
  const std::string name = failure.name.empty() ? std::to_string(failure.pid) : failure.name;
  const Timestamp time = now();
  SourceStream stream(context_.sink, new_source_());
  Draft process(RecordType::kProcess);
  process.payload().word(failure.pid).word(0).text(name.c_str()).text("");
  stream.add_note(process);
  stream.add_loss(LossKind::kNoBuffer, 0, kTraceClock, static_cast<uint64_t>(time.ns()),
                  static_cast<uint64_t>(time.ns()));
  stream.flush();
  context_.report.loss(LossKind::kNoBuffer).add("in process " + name, 0, time, time);
  context_.report.absence_reasons.insert(reason_for(failure));
}

void ProgramSet::measure_memory() {
  std::set<std::string> cgroups = memory_cgroups_of(getpid());
  uint64_t taken = 0;
  uint64_t promised = 0;
  for (const ProgramSource& program : programs_) {
    taken += program.buffer().bytes_taken();
    promised += program.buffer().bytes_promised();
    if (const auto pid = program.pid()) cgroups.merge(memory_cgroups_of(*pid));
  }
  uint64_t free = free_shared_memory(cgroups);
  free -= std::min(free, promised);
  taken += promised;
  if (context_.commons != nullptr) {
    // Where one has just come, more may have taken their share that we have not counted yet.
    return allot_memory(*context_.commons, free, taken, 1, !std::exchange(has_newcomer_, false));
  }
  for (const ProgramSource& program : programs_)
    allot_memory(program.commons(), free, taken, programs_.size());
}

void ProgramSet::provide_memory(Timestamp time) {
  if (time >= next_measure_) {
    measure_memory();
    next_measure_ = time + kSecond;
  }
  for (ProgramSource& program : programs_) program.reserve_ahead();
}

void ProgramSet::remove_ended() {
  const size_t removed = programs_.remove_if([](ProgramSource& program) {
    if (program.is_alive()) return false;
    program.finish();
    program.buffer().release(true, "");
    return true;
  });
  if (removed == 0) return;
  next_measure_ = {};
  has_newcomer_ = false;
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
    program.buffer().put_to_sleep();
    program.buffer().release(succeeded, farewell);
  }
  programs_.clear();
}

}  // namespace weft
