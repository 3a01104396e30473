#include "picture.h"

#include <cstdlib>

namespace infer {

size_t true_class(int frame_number) {
  constexpr int kFramesPerTurn = 25;
  return frame_number / kFramesPerTurn % kClasses.size();
}

Picture take_picture(int frame_number, int side) {
  const Stripes& stripes = kClasses[true_class(frame_number)];
  Picture picture(side * side);
  uint32_t noise = frame_number;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int phase = (x * stripes.dx + y * stripes.dy + frame_number) & 31;
      noise = noise * 1664525 + 1013904223;
      picture[y * side + x] = 12 * std::abs(phase - 16) + (noise >> 26);
    }
  }
  return picture;
}

Tensor to_tensor(const Picture& picture, int side) {
  const int half = side / 2;
  Tensor tensor(half * half);
  for (int y = 0; y < half; ++y) {
    for (int x = 0; x < half; ++x) {
      const uint8_t* block = &picture[2 * (y * side + x)];
      const int sum = block[0] + block[1] + block[side] + block[side + 1];
      tensor[y * half + x] = static_cast<float>(sum) / 510 - 1;
    }
  }
  return tensor;
}

}  // namespace infer
