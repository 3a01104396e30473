// What the camera sees: noisy stripes that drift, and turn now and then.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace infer {

/// A class of picture. Brightness changes in the direction (dx, dy).
struct Stripes {
  const char* name;
  int dx;
  int dy;
};

inline constexpr std::array<Stripes, 4> kClasses{
    {{"vertical", 1, 0}, {"rising", 1, 1}, {"horizontal", 0, 1}, {"falling", -1, 1}}};

using Picture = std::vector<uint8_t>;
using Tensor = std::vector<float>;

/// The index in kClasses of what that frame shows.
size_t true_class(int frame_number);
Picture take_picture(int frame_number, int side);

/// Halves the sides, and scales brightness to between -1 and 1.
Tensor to_tensor(const Picture& picture, int side);

}  // namespace infer
