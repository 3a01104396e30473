#include "capture/stacks/stack_writer.h"

#include <array>
#include <bit>

#include "format/stacks.h"

namespace weft::stacks {

using format::Draft;
using format::RecordType;
using format::Word;

namespace {

/// Some 8,000 places with their names, which compress to about 100 kB.
constexpr size_t kMostDefinedWords = 64 * kKiB;
constexpr size_t kMostLevels = (format::kMaxPayloadWords - 2) / 2;

Word pair_of(uint32_t low, uint32_t high) { return Word{low} | Word{high} << 32; }

}  // namespace

StackWriter::StackWriter(SystemContext context, Timestamp start) : context_(std::move(context)) {
  // Deadlines are watched in the scheduler's source.
  context_.report_miss = nullptr;
  open_source(start);
}

void StackWriter::open_source(Timestamp start) {
  source_ = std::make_unique<Source>(context_, start);
  ++sources_;
  // A reader knows a source of stacks by its notes, so it has one from the start.
  number_of("main");
}

void StackWriter::add_sample(uint32_t tid, uint32_t cpu, Timestamp time, Duration period,
                             const Stack& stack) {
  Draft draft(RecordType::kSample, static_cast<uint16_t>(cpu));
  add(draft, tid, {period}, stack, time);
}

void StackWriter::add_wait(uint32_t tid, Timestamp first, Timestamp last, const Stack& stack) {
  Draft draft(RecordType::kBlocked);
  add(draft, tid, {first.ns(), last.ns()}, stack, last);
}

void StackWriter::add(Draft& draft, uint32_t tid, std::initializer_list<int64_t> words,
                      const Stack& stack, Timestamp time) {
  if (stack.places.empty()) return;
  if (source_->defined_words > kMostDefinedWords) {
    events().flush();
    events().chunks().repeat_definitions();
    open_source(events().chunks().time());
  }
  const size_t depth = std::min(stack.places.size(), format::kMostStackDepth);
  const format::StackHead head{tid, static_cast<uint16_t>(depth),
                               stack.is_complete ? uint16_t{0} : format::StackHead::kIncomplete};
  draft.payload().word(std::bit_cast<Word>(head));
  for (const int64_t word : words) draft.payload().word(static_cast<Word>(word));
  for (size_t index = 0; index < depth; index += 2) {
    const uint32_t inner = number_of(*stack.places[index]);
    draft.payload().word(
        pair_of(inner, index + 1 < depth ? number_of(*stack.places[index + 1]) : 0));
  }
  events().reach(time);
  events().add(draft, tid);
}

void StackWriter::add_lost(uint64_t samples) {
  if (context_.count_lost_stacks) context_.count_lost_stacks(samples);
  ChunkWriter& chunks = events().chunks();
  chunks.make_room();
  chunks.add(format::RecordType::kSamplesLost, 0, std::array{samples});
}

void StackWriter::add_metadata(const char* key, const char* value) {
  Draft note(RecordType::kMetadata);
  note.payload().text(key).text(value);
  define(note);
}

void StackWriter::define(Draft& note) {
  source_->defined_words += note.size();
  events().chunks().define(note);
}

uint32_t StackWriter::number_of(Place& place) {
  if (place.numbered_in == sources_) return place.number;
  place.numbered_in = sources_;
  place.number = ++source_->places;
  Draft note(RecordType::kCodePlace);
  note.payload()
      .word(pair_of(place.number, place.binary ? number_of(*place.binary) : 0))
      .word(place.address);
  for (const symbols::Location& location :
       std::span(place.locations).first(std::min(place.locations.size(), kMostLevels))) {
    const uint32_t function = number_of(location.function);
    note.payload().word(pair_of(function, number_of(location.file))).word(location.line);
  }
  define(note);
  return place.number;
}

uint32_t StackWriter::number_of(const NamedBinary& binary) {
  const Word flags = (binary.is_kernel ? format::kKernelBinary : Word{0}) |
                     (binary.is_source ? format::kSourceFile : Word{0});
  auto& numbers = source_->binaries;
  const auto [entry, is_new] = numbers.try_emplace({binary.path, binary.build_id, flags},
                                                   static_cast<uint32_t>(numbers.size() + 1));
  if (!is_new) return entry->second;
  Draft note(RecordType::kBinary);
  note.payload()
      .word(entry->second)
      .word(flags)
      .text(binary.path.c_str())
      .text(binary.build_id.c_str());
  define(note);
  return entry->second;
}

uint32_t StackWriter::number_of(const std::string& name) {
  if (name.empty()) return 0;
  auto& numbers = source_->names;
  const auto [entry, is_new] = numbers.try_emplace(name, static_cast<uint32_t>(numbers.size() + 1));
  if (!is_new) return entry->second;
  Draft note(RecordType::kCodeName);
  note.payload().word(entry->second).text(name.c_str());
  define(note);
  return entry->second;
}

}  // namespace weft::stacks
