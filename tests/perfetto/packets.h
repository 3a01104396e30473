// Builds Perfetto traces from field numbers. Messages are strings, and join with +.
#pragma once

#include <zlib.h>

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "support/shell.h"

namespace weft::test::pf {

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}

inline std::string num(uint32_t field, int64_t value) {
  return varint(field << 3) + varint(static_cast<uint64_t>(value));
}

inline std::string sub(uint32_t field, const std::string& bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string fixed(uint32_t field, uint64_t value) {
  return varint(field << 3 | 1) + std::string(reinterpret_cast<const char*>(&value), 8);
}

inline std::string real(uint32_t field, double value) {
  return fixed(field, std::bit_cast<uint64_t>(value));
}

inline std::string packed(uint32_t field, std::initializer_list<uint64_t> values) {
  std::string bytes;
  for (const uint64_t value : values) bytes += varint(value);
  return sub(field, bytes);
}

inline std::string packet(const std::string& fields, int sequence = 1) {
  return sub(1, fields + num(10, sequence));
}

inline std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string result(size, '\0');
  compress2(reinterpret_cast<Bytef*>(result.data()), &size,
            reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED);
  return sub(1, sub(50, result.substr(0, size)));
}

// Fields of a packet.
inline std::string at(int64_t ts) { return num(8, ts); }
inline std::string cleared() { return num(13, 1); }
inline std::string needs_state() { return num(13, 2); }
inline std::string reading(int clock, int64_t ticks, const std::string& more = "") {
  return sub(1, num(1, clock) + num(2, ticks) + more);
}

inline std::string track(int uuid, const std::string& fields) {
  return packet(sub(60, num(1, uuid) + fields));
}
inline std::string thread_track(int uuid, int pid, int tid, const std::string& name) {
  return track(uuid, sub(4, num(1, pid) + num(2, tid) + sub(5, name)));
}
inline std::string process_track(int uuid, int pid, const std::string& name) {
  return track(uuid, sub(3, num(1, pid) + sub(6, name)));
}

// Fields of a track event.
inline std::string arg(const std::string& name, const std::string& value) {
  return sub(4, sub(10, name) + value);
}
inline std::string flow(uint64_t id) { return fixed(47, id); }
inline std::string flow_end(uint64_t id) { return fixed(48, id); }

inline std::string event(int64_t ts, const std::string& fields) {
  return packet(at(ts) + sub(11, fields));
}
inline std::string begin(int64_t ts, int uuid, const std::string& name,
                         const std::string& more = "") {
  return event(ts, num(9, 1) + num(11, uuid) + sub(23, name) + more);
}
inline std::string end(int64_t ts, int uuid, const std::string& more = "") {
  return event(ts, num(9, 2) + num(11, uuid) + more);
}
inline std::string instant(int64_t ts, int uuid, const std::string& name,
                           const std::string& more = "") {
  return event(ts, num(9, 3) + num(11, uuid) + sub(23, name) + more);
}
inline std::string slice(int64_t from, int64_t to, int uuid, const std::string& name,
                         const std::string& more = "") {
  return begin(from, uuid, name, more) + end(to, uuid);
}

inline std::string bundle(int cpu, const std::string& fields) {
  return packet(sub(1, num(1, cpu) + fields), 9);
}
// Fields of a bundle.
inline std::string ftrace(int64_t ts, int tid, uint32_t kind, const std::string& fields,
                          const std::string& more = "") {
  return sub(2, num(1, ts) + num(2, tid) + sub(kind, fields) + more);
}
inline std::string switch_to(int64_t ts, int from, int state, int to, const std::string& name) {
  return ftrace(ts, from, 4,
                num(2, from) + num(4, state) + sub(5, name) + num(6, to) + num(7, 120));
}
inline std::string waking(int64_t ts, int waker, int tid, int flags = 0) {
  return ftrace(ts, waker, 20, num(2, tid), num(5, flags));
}
inline std::string print(int64_t ts, int tid, const std::string& text) {
  return ftrace(ts, tid, 3, sub(2, text + "\n"));
}

class PerfettoTest : public ShellTest {
 protected:
  void given(const std::string& bytes) const { write("t.pftrace", bytes); }
  std::string rows(const std::string& sql) const { return query(sql, "t.pftrace"); }
  std::string stats() const { return rows("select name, value from stats order by name"); }
  std::string warnings() const { return run("weft query t.pftrace -e 'select 1'").err; }

  /// Expects the same rows, and some, of us and of Perfetto's own processor.
  void expect_same(const std::string& ours, const std::string& theirs,
                   const std::string& trace = "t.pftrace") const {
    write("ours.sql", ours);
    write("theirs.sql", theirs);
    output_of("weft query " + trace +
              " --csv < ours.sql | tail -n +2 | tr -d '\"' | sort > ours\n" + "perfetto-query " +
              trace + " \"$(cat theirs.sql)\" | tail -n +2 | tr -d '\"' | " +
              "sed 's/\\[NULL\\]//g' | tr '\\t' , | sort > theirs\n" +
              "cat ours.sql; test -s ours; diff -a ours theirs | head -20");
  }
};

}  // namespace weft::test::pf
