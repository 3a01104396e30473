#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "capture/stacks/places.h"
#include "capture/system/kernel_writer.h"

namespace weft::stacks {

/// Writes stacks, and defines each place before its first use. Every part and snapshot begins with
/// a source's definitions, so when those grow large, it goes on in a new source.
class StackWriter {
 public:
  StackWriter(SystemContext context, Timestamp start);

  /// It describes the threads. Valid until the next stack is added.
  KernelWriter& events() { return source_->events; }

  /// `period` is 0 for a sample that stands for no running time.
  void add_sample(uint32_t tid, uint32_t cpu, Timestamp time, Duration period, const Stack& stack);
  /// The thread was in one wait at both times.
  void add_wait(uint32_t tid, Timestamp first, Timestamp last, const Stack& stack);
  void add_lost(uint64_t samples);
  void add_metadata(const char* key, const char* value);

 private:
  struct Source {
    Source(const SystemContext& context, Timestamp start)
        : events(context, format::SystemScope::kNoThreads, start) {}

    KernelWriter events;
    size_t defined_words = 0;
    uint32_t places = 0;
    std::map<std::tuple<std::string, std::string, format::Word>, uint32_t> binaries;
    std::unordered_map<std::string, uint32_t> names;
  };

  void open_source(Timestamp start);
  void add(format::Draft& draft, uint32_t tid, std::initializer_list<int64_t> words,
           const Stack& stack, Timestamp time);
  void define(format::Draft& note);
  uint32_t number_of(Place& place);
  uint32_t number_of(const NamedBinary& binary);
  uint32_t number_of(const std::string& name);

  SystemContext context_;
  std::unique_ptr<Source> source_;
  /// Counts the sources from 1.
  uint32_t sources_ = 0;
};

}  // namespace weft::stacks
