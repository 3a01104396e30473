#pragma once

#include "format/record.h"

namespace weft::format {

constexpr size_t kMaxTextBytes = 1023;

/// Reads at most `precision` bytes of `text`, and writes at most `most`, with no NUL. Text that
/// does not fit is cut between characters, and ends in "...". Returns the number written.
inline size_t copy_text(const char* text, size_t precision, char* bytes, size_t most) {
  if (text == nullptr) text = "(null)";
  size_t length = 0;
  for (; length < precision && text[length] != '\0'; ++length) {
    if (length < most) {
      bytes[length] = text[length];
      continue;
    }
    length -= 3;
    const auto is_utf8_continuation = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (length > 0 && is_utf8_continuation(bytes[length])) --length;
    for (int dot = 0; dot < 3; ++dot) bytes[length++] = '.';
    break;
  }
  return length;
}

/// Writes the payload of one record, and never more than kMaxPayloadWords.
class Packer {
 public:
  explicit Packer(Word* payload) : payload_(payload) {}

  size_t words() const { return used_; }

  Packer& word(Word value) {
    if (used_ < kMaxPayloadWords) payload_[used_++] = value;
    return *this;
  }

  /// See copy_text.
  Packer& text(const char* value, size_t precision = SIZE_MAX) {
    if (used_ == kMaxPayloadWords) return *this;
    const size_t free_words = kMaxPayloadWords - used_;
    const size_t room =
        (free_words > kSpareWords ? free_words - kSpareWords : 1) * sizeof(Word) - 1;
    const size_t most = room < kMaxTextBytes ? room : kMaxTextBytes;

    char* bytes = reinterpret_cast<char*>(payload_ + used_);
    size_t length = copy_text(value, precision, bytes, most);
    do {
      bytes[length++] = '\0';
    } while (length % sizeof(Word) != 0);
    used_ += length / sizeof(Word);
    return *this;
  }

 private:
  /// Long text leaves this much for the values after it.
  static constexpr size_t kSpareWords = 32;

  Word* payload_;
  size_t used_ = 0;
};

/// One record, built on the stack.
class Draft {
 public:
  explicit Draft(RecordType type, uint16_t id = 0) : type_(type), id_(id), packer_(words_ + 1) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Packer& payload() { return packer_; }
  size_t size() const { return 1 + packer_.words(); }

  const Word* record() {
    words_[0] = Head{type_, static_cast<uint8_t>(packer_.words()), id_, 0}.pack();
    return words_;
  }

 private:
  RecordType type_;
  uint16_t id_;
  Word words_[kMaxRecordWords];
  Packer packer_;
};

}  // namespace weft::format
