#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace weft {

/// Expands a stream piece by piece. Streams that were joined read as one.
class Decompressor {
 public:
  enum class Codec : uint8_t { kDeflate, kZstd };  // deflate in a gzip or zlib wrapper

  static std::unique_ptr<Decompressor> make(Codec codec);
  virtual ~Decompressor() = default;

  /// Takes what it can from the front of `packed`, and returns how much of `room` it filled.
  virtual size_t expand(std::string_view& packed, std::span<char> room) = 0;
  /// Forgets the stream, and any damage.
  virtual void reset() = 0;

  /// Nothing more comes out once it is.
  bool is_damaged() const { return damaged_; }
  /// Whether the bytes so far end where a stream does.
  bool is_complete() const { return complete_; }

 protected:
  bool damaged_ = false;
  bool complete_ = false;
};

/// Throws if `packed` bytes of `file` have grown beyond the limit.
void check_expansion(const std::string& file, uint64_t packed, uint64_t expanded);

}  // namespace weft
