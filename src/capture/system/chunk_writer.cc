#include "capture/system/chunk_writer.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/processes.h"
#include "capture/system/proc.h"

namespace weft {

using namespace format;

namespace {

uint32_t epoch_of(Timestamp time) { return static_cast<uint32_t>(time.ns() >> 32); }

}  // namespace

ChunkWriter::ChunkWriter(std::unique_ptr<SourceStream> stream, SystemScope scope, Timestamp start)
    : stream_(std::move(stream)), begin_(start), time_(start), epoch_(epoch_of(start)) {
  utsname kernel{};
  uname(&kernel);
  Draft note(RecordType::kSystem, static_cast<uint16_t>(scope));
  note.payload().word(own_pid_namespace()).text(kernel.release).word(static_cast<Word>(getpid()));
  stream_->add_definition(note);
}

uint16_t ChunkWriter::take_name() { return names_ == UINT16_MAX ? 0 : ++names_; }

uint16_t ChunkWriter::define_counter(const std::string& category, const std::string& name,
                                     const std::string& unit, Word cpu) {
  const uint16_t id = take_name();
  Draft note(RecordType::kCounterName, id);
  note.payload().word(cpu).text(category.c_str()).text(name.c_str()).text(unit.c_str());
  if (id != 0) stream_->add_definition(note);
  return id;
}

uint16_t ChunkWriter::define_cpu_frequency(uint32_t cpu) {
  return define_counter(kFrequencyCategory, fmt::format("cpu {} frequency", cpu), "kHz", cpu);
}

uint16_t ChunkWriter::define_interrupt(InterruptKind kind, uint32_t number,
                                       const std::string& name) {
  const uint16_t id = take_name();
  Draft note(RecordType::kInterruptName, id);
  note.payload().word(static_cast<Word>(kind)).word(number).text(name.c_str());
  if (id != 0) stream_->add_definition(note);
  return id;
}

uint16_t ChunkWriter::define_event(std::span<const std::string> texts) {
  const uint16_t id = take_name();
  Draft note(RecordType::kEventName, id);
  for (const std::string& text : texts) note.payload().text(text.c_str());
  if (id != 0) stream_->add_definition(note);
  return id;
}

void ChunkWriter::add(RecordType type, uint16_t id, std::span<const Word> payload) {
  if (epoch_of(time_) != epoch_) {
    epoch_ = epoch_of(time_);
    records_[used_++] = Head{RecordType::kEpoch, 0, 0, epoch_}.pack();
  }
  const uint32_t ticks = has_time(type) ? static_cast<uint32_t>(time_.ns()) : 0;
  records_[used_++] = Head{type, static_cast<uint8_t>(payload.size()), id, ticks}.pack();
  for (const Word word : payload) records_[used_++] = word;
}

void ChunkWriter::add(Draft& draft) {
  const std::span record(draft.record(), draft.size());
  const Head head = Head::unpack(record.front());
  add(head.type, head.id, record.subspan(1));
}

void ChunkWriter::seal() {
  stream_->add_chunk({.header_words = kChunkHeaderWords,
                      .flags = kSealed,
                      .sequence = sequence_++,
                      .clock = kTraceClock,
                      .begin_ticks = static_cast<uint64_t>(begin_.ns()),
                      .end_ticks = static_cast<uint64_t>(time_.ns())},
                     {}, std::span(records_).first(used_));
  used_ = 0;
  begin_ = time_;
  epoch_ = epoch_of(begin_);
  if (stream_->batch_is_full()) stream_->flush();
}

void ChunkWriter::flush() {
  if (used_ != 0) seal();
  stream_->flush();
}

}  // namespace weft
