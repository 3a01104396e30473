// Protobuf's wire format, read with every length checked. protozero's reader asserts on a wrong
// wire type, and cannot say where damage begins.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string_view>

#include "import/common/repairs.h"

namespace weft::pftrace {

/// Thrown to give up one packet.
struct BadPacket {
  Repair repair = "malformed_event";
  std::string_view detail;
};

/// A field's number with its wire type. A switch on tags passes over a field of the wrong type as
/// it does over an unknown one, which is what vendors' additions need.
using Tag = uint32_t;
constexpr Tag varint(uint32_t number) { return number << 3; }
constexpr Tag fixed64(uint32_t number) { return number << 3 | 1; }
constexpr Tag sized(uint32_t number) { return number << 3 | 2; }
constexpr uint32_t number_of(Tag tag) { return tag >> 3; }
constexpr bool is_sized(Tag tag) { return (tag & 7) == 2; }

struct WireField {
  Tag tag = 0;
  uint32_t size = 0;
  uint64_t value = 0;  // of a sized field, the address of its bytes

  static WireField of_bytes(Tag tag, const char* data, size_t size) {
    return {tag, static_cast<uint32_t>(size), std::bit_cast<uintptr_t>(data)};
  }
  std::string_view bytes() const {
    return {std::bit_cast<const char*>(static_cast<uintptr_t>(value)), size};
  }
  int64_t int64() const { return static_cast<int64_t>(value); }
  int32_t int32() const { return static_cast<int32_t>(value); }
  uint32_t uint32() const { return static_cast<uint32_t>(value); }
  double real() const { return std::bit_cast<double>(value); }
};

/// Each read returns false if the bytes are malformed or end too soon.
class WireCursor {
 public:
  explicit WireCursor(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool at_end() const { return next_ == end_; }
  size_t left() const { return static_cast<size_t>(end_ - next_); }

  [[gnu::always_inline]] bool read_varint(uint64_t& value) {
    if (at_end()) return false;
    value = static_cast<uint8_t>(*next_);
    if (value < 0x80) [[likely]] {
      ++next_;
      return true;
    }
    if (read_uneven_varint(value)) return true;
    ++next_;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64 && !at_end(); shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(*next_++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  /// Without a branch on its length, for a number whose length cannot be predicted. Takes nothing
  /// unless 8 bytes are left, and hold all of it.
  [[gnu::always_inline]] bool read_uneven_varint(uint64_t& value) {
    uint64_t word = 0;
    if (left() < sizeof word) return false;
    std::memcpy(&word, next_, sizeof word);
    const uint64_t ends = ~word & 0x8080808080808080;
    if (ends == 0) return false;
    word &= (ends ^ (ends - 1)) & 0x7f7f7f7f7f7f7f7f;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    value = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
    next_ += std::countr_zero(ends) / 8 + 1;
    return true;
  }

  /// Takes a tag of one byte, if it comes next.
  [[gnu::always_inline]] bool take_tag(Tag tag) {
    if (at_end() || static_cast<uint8_t>(*next_) != tag) return false;
    ++next_;
    return true;
  }

  [[gnu::always_inline]] bool read_sized(Tag tag, WireField& field) {
    uint64_t size = 0;
    if (!read_varint(size) || size > left()) return false;
    field = WireField::of_bytes(tag, next_, size);
    next_ += size;
    return true;
  }

  template <typename Word>
  [[gnu::always_inline]] bool read_fixed(uint64_t& value) {
    if (left() < sizeof(Word)) return false;
    Word word;
    std::memcpy(&word, next_, sizeof word);
    next_ += sizeof word;
    value = word;
    return true;
  }

  [[gnu::always_inline]] bool read_field(WireField& field) {
    uint64_t tag = 0;
    if (!read_varint(tag) || tag < varint(1) || tag > UINT32_MAX) return false;
    field = {static_cast<Tag>(tag)};
    if ((tag & 7) == 0) return read_varint(field.value);
    if (is_sized(field.tag)) return read_sized(field.tag, field);
    if ((tag & 7) == 1) return read_fixed<uint64_t>(field.value);
    return (tag & 7) == 5 && read_fixed<uint32_t>(field.value);
  }

 private:
  const char* next_;
  const char* end_;
};

[[noreturn, gnu::cold]] inline void throw_malformed(std::string_view detail = {}) {
  throw BadPacket{.detail = detail};
}

/// The fields of a message, for a range-based loop. Throws BadPacket.
class Fields {
 public:
  explicit Fields(std::string_view message) : cursor_(message) {}

  [[gnu::always_inline]] Fields begin() const { return ++Fields(*this); }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return has_ended_; }
  WireField operator*() const { return field_; }
  [[gnu::always_inline]] Fields& operator++() {
    has_ended_ = cursor_.at_end();
    if (!has_ended_ && !cursor_.read_field(field_)) throw_malformed();
    return *this;
  }

 private:
  WireCursor cursor_;
  WireField field_;
  bool has_ended_ = false;
};

/// The last field with `tag`. If there is none, its tag and value are 0.
inline WireField find_field(std::string_view message, Tag tag) {
  WireField found;
  for (const WireField field : Fields(message)) {
    if (field.tag == tag) found = field;
  }
  return found;
}

/// Calls `visit(value)` for each number that `field` adds to the repeated field `tag`, whether it
/// is packed or not.
template <typename Visit>
void for_each_number(const WireField& field, Tag tag, Visit visit) {
  if (field.tag == tag) visit(field.value);
  if (field.tag != sized(number_of(tag))) return;
  const bool is_varint = tag == varint(number_of(tag));
  for (WireCursor cursor(field.bytes()); !cursor.at_end();) {
    uint64_t value = 0;
    if (!(is_varint ? cursor.read_varint(value) : cursor.read_fixed<uint64_t>(value))) {
      throw_malformed();
    }
    visit(value);
  }
}

template <typename Visit>
void for_each_number(std::string_view message, Tag tag, Visit visit) {
  for (const WireField field : Fields(message)) for_each_number(field, tag, visit);
}

}  // namespace weft::pftrace
