#include "codec.h"

#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <span>

#include "plants.h"

namespace codec {
namespace {

inline int32_t predict(int32_t last, int32_t residual) { return (last * 29 + residual) % 32749; }

NOINLINE void unpack(std::span<int32_t> samples, int blocks) {
  for (int32_t last = 0; blocks > 0; --blocks) {
    for (int32_t& sample : samples) sample = last = predict(last, sample);
  }
}

template <int kOrder>
NOINLINE void resample(std::span<int32_t> samples, int passes) {
  for (; passes > 0 || plant_lasts(kLongerFunction); --passes) {
    for (size_t i = kOrder; i < samples.size(); ++i) {
      samples[i] = (samples[i - 1] * 5 + samples[i - kOrder] * 3 + samples[i]) % 32749;
    }
  }
}

// The faults happen in the C library's memcpy.
NOINLINE void fill_seek_cache(std::span<const int32_t> samples) {
  constexpr size_t kBytes = 2 << 20;
  while (plant_lasts(kPageFaults)) {
    void* cache = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(cache != MAP_FAILED, "mmap");
    madvise(cache, kBytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < kBytes; at += samples.size_bytes()) {
      std::memcpy(static_cast<char*>(cache) + at, samples.data(), samples.size_bytes());
    }
    munmap(cache, kBytes);
  }
}

}  // namespace

// Its time is divided among its own loop, the maths library, and a function of every frame.
NOINLINE void Decoder::conceal_errors() {
  while (plant_lasts(kRareFunction)) {
    for (int32_t& sample : samples_) sample = predict(int32_t(1000 * std::sin(sample)), sample);
    unpack(samples_, 3);
  }
}

NOINLINE void Decoder::parse_tags() {
  while (plant_lasts(kAllocator)) {
    tags_.assign(64, {});
    for (size_t i = 0; i < 2000; ++i) std::string(20 + i * 53 % 1500, 't').swap(tags_[i * 7 % 64]);
  }
}

void Decoder::decode(int blocks) {
  if (plant_begin(kAllocator)) parse_tags();
  plant_end(kAllocator);
  unpack(samples_, blocks);
  if (plant_begin(kRareFunction)) conceal_errors();
  plant_end(kRareFunction);
  plant_begin(kLongerFunction);
  resample<4>(samples_, vary(3, 8));
  plant_end(kLongerFunction);
  if (plant_begin(kPageFaults)) fill_seek_cache(samples_);
  plant_end(kPageFaults);
}

}  // namespace codec
