// Writes TIOVX event logs, from the format's description and with nothing of the reader's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft::test {

enum EventClass : uint16_t { kNode, kGraph, kTarget, kKernel, kUnused = 0xffff };

struct Subject {
  EventClass type = kUnused;
  uint64_t id = 0;
  std::string name = "INVALID";
};

struct LogRecord {
  uint64_t us = 0;
  uint64_t id = 0;
  uint32_t slot = 0;
  EventClass type{};
  uint16_t is_end = 0;
};
static_assert(sizeof(LogRecord) == 24);

inline LogRecord starts(const Subject& subject, uint64_t us, uint32_t slot = 0) {
  return {us, subject.id, slot, subject.type, 0};
}

inline LogRecord ends(const Subject& subject, uint64_t us, uint32_t slot = 0) {
  return {us, subject.id, slot, subject.type, 1};
}

/// `leftover` fills the bytes that TIOVX leaves as they were.
inline std::string log_file(std::vector<Subject> table, const std::vector<LogRecord>& records,
                            char leftover = 0) {
  table.resize(128);
  std::string bytes;
  for (const Subject& subject : table) {
    const size_t end = bytes.size() + 80;
    bytes.append(reinterpret_cast<const char*>(&subject.id), 8);
    bytes.append(reinterpret_cast<const char*>(&subject.type), 2);
    bytes += std::string(6, leftover) + subject.name + '\0';
    bytes.resize(end, leftover);
  }
  for (const LogRecord& record : records) {
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
  }
  return bytes;
}

inline std::vector<LogRecord> part_of(const std::vector<LogRecord>& records, size_t from,
                                      size_t to = SIZE_MAX) {
  const auto part = std::span(records).first(std::min(to, records.size())).subspan(from);
  return {part.begin(), part.end()};
}

}  // namespace weft::test
