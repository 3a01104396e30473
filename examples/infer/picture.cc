#include "picture.h"

#include <cstdlib>

namespace infer {

size_t true_class(int frame_number) {
  constexpr int kFramesPerTurn = 25;
  return frame_number / kFramesPerTurn % kClasses.size();
}

Picture take_picture(int frame_number) {
  const Stripes& stripes = kClasses[true_class(frame_number)];
  Picture picture(kPictureSide * kPictureSide);
  uint32_t noise = frame_number;
  for (int y = 0; y < kPictureSide; ++y) {
    for (int x = 0; x < kPictureSide; ++x) {
      const int phase = (x * stripes.dx + y * stripes.dy + frame_number) & 31;
      noise = noise * 1664525 + 1013904223;
      picture[y * kPictureSide + x] = 12 * std::abs(phase - 16) + (noise >> 26);
    }
  }
  return picture;
}

Tensor to_tensor(const Picture& picture) {
  Tensor tensor(kTensorSide * kTensorSide);
  for (int y = 0; y < kTensorSide; ++y) {
    for (int x = 0; x < kTensorSide; ++x) {
      const uint8_t* block = &picture[2 * (y * kPictureSide + x)];
      const int sum = block[0] + block[1] + block[kPictureSide] + block[kPictureSide + 1];
      tensor[y * kTensorSide + x] = static_cast<float>(sum) / 510 - 1;
    }
  }
  return tensor;
}

}  // namespace infer
