#include "operators.h"

static int8_t requantise(int32_t sum, uint32_t shift) {
  sum >>= (int)shift;
  return (int8_t)(sum < INT8_MIN ? INT8_MIN : sum > INT8_MAX ? INT8_MAX : sum);
}

static int32_t dot(const int8_t* left, const int8_t* right, uint32_t count) {
  int32_t sum = 0;
  for (uint32_t i = 0; i < count; ++i) sum += left[i] * right[i];
  return sum;
}

static void conv2d_row(const struct npu_operator* op, uint32_t y, const int8_t* weights,
                       const int8_t* in, int8_t* out) {
  for (uint32_t x = 0; x < op->side; ++x) {
    for (uint32_t filter = 0; filter < op->outputs; ++filter) {
      int32_t sum = 0;
      for (uint32_t tap = 0; tap < 9; ++tap) {
        const uint32_t row = y + tap / 3 - 1;
        const uint32_t column = x + tap % 3 - 1;
        if (row >= op->side || column >= op->side) continue;
        sum += dot(in + (row * op->side + column) * op->channels,
                   weights + (filter * 9 + tap) * op->channels, op->channels);
      }
      out[(y * op->side + x) * op->outputs + filter] = requantise(sum, op->shift);
    }
  }
}

static void relu_row(const struct npu_operator* op, uint32_t y, const int8_t* in, int8_t* out) {
  const uint32_t width = op->side * op->channels;
  for (uint32_t i = y * width; i < (y + 1) * width; ++i) out[i] = (int8_t)(in[i] > 0 ? in[i] : 0);
}

static void maxpool_row(const struct npu_operator* op, uint32_t y, const int8_t* in, int8_t* out) {
  for (uint32_t x = 0; x < op->side / 2; ++x) {
    for (uint32_t channel = 0; channel < op->channels; ++channel) {
      int8_t most = INT8_MIN;
      for (uint32_t tap = 0; tap < 4; ++tap) {
        const int8_t value =
            in[((2 * y + tap / 2) * op->side + 2 * x + tap % 2) * op->channels + channel];
        if (value > most) most = value;
      }
      out[(y * (op->side / 2) + x) * op->channels + channel] = most;
    }
  }
}

static uint32_t input_bytes(const struct npu_operator* op) {
  return op->side * op->side * op->channels;
}

uint32_t npu_output_bytes(const struct npu_operator* op) {
  switch (op->opcode) {
    case NPU_CONV2D: return op->side * op->side * op->outputs;
    case NPU_MAXPOOL: return (op->side / 2) * (op->side / 2) * op->channels;
    case NPU_DENSE: return op->outputs;
    default: return input_bytes(op);
  }
}

uint32_t npu_weight_bytes(const struct npu_operator* op) {
  if (op->opcode == NPU_CONV2D) return 9 * op->channels * op->outputs;
  return op->opcode == NPU_DENSE ? input_bytes(op) * op->outputs : 0;
}

bool npu_is_valid(const struct npu_operator* op) {
  return op->opcode <= NPU_RESET && op->side <= 256 && op->channels <= 256 && op->outputs <= 256 &&
         op->shift < 32 && input_bytes(op) <= NPU_TENSOR_BYTES &&
         npu_output_bytes(op) <= NPU_TENSOR_BYTES &&
         (uint64_t)op->weights + npu_weight_bytes(op) <= NPU_WEIGHT_BYTES;
}

uint32_t npu_rows(const struct npu_operator* op) {
  return op->opcode == NPU_DENSE     ? op->outputs
         : op->opcode == NPU_MAXPOOL ? op->side / 2
                                     : op->side;
}

void npu_compute_row(const struct npu_operator* op, uint32_t row, const int8_t* weights,
                     const int8_t* in, int8_t* out) {
  weights += op->weights;
  switch (op->opcode) {
    case NPU_CONV2D: conv2d_row(op, row, weights, in, out); break;
    case NPU_RELU: relu_row(op, row, in, out); break;
    case NPU_MAXPOOL: maxpool_row(op, row, in, out); break;
    case NPU_DENSE:
      out[row] = requantise(dot(in, weights + row * input_bytes(op), input_bytes(op)), op->shift);
      break;
    default: break;
  }
}
