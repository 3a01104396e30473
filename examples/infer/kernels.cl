// Tensors are square planes, one for each channel. A work item makes one row of one plane, and
// `side` is the side of the input. Nothing is padded, so a 3x3 filter takes 2 from the side.
#define ROW ((int)get_global_id(0))
#define CHANNEL ((int)get_global_id(1))
#define CHANNELS ((int)get_global_size(1))

#define LAYER(name)                                                     \
  kernel void name(global const float* restrict in, global float* restrict out, \
                   global const float* restrict weights, int side, int in_channels)

int row_start(int channel, int row, int side) { return (channel * side + row) * side; }

float filter3x3(global const float* in, int side, global const float* weights) {
  float sum = 0;
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) sum += in[tap / 3 * side + tap % 3] * weights[tap];
  return sum;
}

// From a picture of one channel.
LAYER(conv3x3) {
  in += row_start(0, ROW, side);
  out += row_start(CHANNEL, ROW, side - 2);
  for (int x = 0; x < side - 2; ++x) out[x] = filter3x3(in + x, side, weights + 9 * CHANNEL);
}

LAYER(depthwise3x3) {
  in += row_start(CHANNEL, ROW, side);
  out += row_start(CHANNEL, ROW, side - 2);
  for (int x = 0; x < side - 2; ++x) out[x] = filter3x3(in + x, side, weights + 9 * CHANNEL);
}

LAYER(pointwise) {
  out += row_start(CHANNEL, ROW, side);
  for (int x = 0; x < side; ++x) out[x] = 0;
  for (int from = 0; from < in_channels; ++from) {
    const float weight = weights[CHANNEL * in_channels + from];
    for (int x = 0; x < side; ++x) out[x] += weight * in[row_start(from, ROW, side) + x];
  }
}

LAYER(relu) {
  const int start = row_start(CHANNEL, ROW, side);
  for (int x = start; x < start + side; ++x) out[x] = max(in[x], 0.0f);
}

LAYER(max_pool) {
  global const float* upper = in + row_start(CHANNEL, 2 * ROW, side);
  global const float* lower = upper + side;
  out += row_start(CHANNEL, ROW, side / 2);
  for (int x = 0; x < side / 2; ++x) {
    out[x] = max(max(upper[2 * x], upper[2 * x + 1]), max(lower[2 * x], lower[2 * x + 1]));
  }
}

LAYER(global_average) {
  float sum = 0;
  for (int i = 0; i < side * side; ++i) sum += in[row_start(CHANNEL, 0, side) + i];
  out[CHANNEL] = sum / (side * side);
}

LAYER(dense) {
  float sum = 0;
  for (int from = 0; from < in_channels; ++from) {
    sum += weights[CHANNEL * in_channels + from] * in[from];
  }
  out[CHANNEL] = sum;
}

LAYER(softmax) {
  float sum = 0;
  for (int other = 0; other < CHANNELS; ++other) sum += exp(in[other] - in[CHANNEL]);
  out[CHANNEL] = 1 / sum;
}
