#include "import/common/decompressor.h"

#include <fmt/core.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "import/common/limits.h"

namespace weft {
namespace {

class Inflater final : public Decompressor {
 public:
  Inflater() {
    constexpr int kEitherWrapper = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kEitherWrapper) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() override { inflateEnd(&stream_); }

  size_t expand(std::string_view& packed, std::span<char> room) override {
    if (complete_) {
      // Tapes and some copying tools pad a file with zeros, as gzip allows.
      packed.remove_prefix(std::min(packed.find_first_not_of('\0'), packed.size()));
      if (packed.empty()) return 0;
      reset();
    }
    if (damaged_) return 0;
    const auto offered = static_cast<uInt>(std::min<size_t>(packed.size(), kGiB));
    const auto free = static_cast<uInt>(std::min<size_t>(room.size(), kGiB));
    stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = free;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    complete_ = status == Z_STREAM_END;
    damaged_ = !complete_ && status != Z_OK && status != Z_BUF_ERROR;
    packed.remove_prefix(offered - stream_.avail_in);
    return free - stream_.avail_out;
  }

  void reset() override {
    inflateReset(&stream_);
    damaged_ = complete_ = false;
  }

 private:
  z_stream stream_{};
};

class ZstdExpander final : public Decompressor {
 public:
  ZstdExpander() {
    if (!context_) throw std::bad_alloc();
    // For files of zstd --long. Only the part of the window that is filled takes memory.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 30);
  }

  size_t expand(std::string_view& packed, std::span<char> room) override {
    if (damaged_ || (complete_ && packed.empty())) return 0;
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    damaged_ = ZSTD_isError(status) != 0;
    complete_ = status == 0;
    packed.remove_prefix(in.pos);
    return out.pos;
  }

  void reset() override {
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
    damaged_ = complete_ = false;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::make(Codec codec) {
  if (codec == Codec::kZstd) return std::make_unique<ZstdExpander>();
  return std::make_unique<Inflater>();
}

void check_expansion(const std::string& file, uint64_t packed, uint64_t expanded) {
  if (expanded <= limits::kFreeExpansionBytes + limits::kExpansion * packed) return;
  throw Error(fmt::format(
      "{} decompresses beyond the limit of {} plus {} times its size; if it really is a trace, "
      "decompress it first",
      file, format_size(limits::kFreeExpansionBytes), limits::kExpansion));
}

}  // namespace weft
