#include "lowering/host_tensor.h"

#include <fp16.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tensorflow/lite/kernels/internal/utils/sparsity_format_converter.h"

namespace forge {
namespace {

// `Stored` is the type of the elements that FormatConverter moves about.
template <typename T, typename Stored = T, typename Convert>
void ReadAs(const TfLiteTensor& tensor, std::vector<float>& values,
            Convert convert) {
  const auto read = [&](const void* data) {
    const T* first = static_cast<const T*>(data);
    std::transform(first, first + values.size(), values.begin(), convert);
  };
  if (!tensor.sparsity) return read(tensor.data.data);
  if constexpr (std::is_same_v<Stored, float> ||
                std::is_same_v<Stored, int8_t> ||
                std::is_same_v<Stored, Eigen::half>) {
    tflite::internal::sparsity::FormatConverter<Stored> converter(
        DimsOf(tensor), *tensor.sparsity);
    converter.SparseToDense(static_cast<const Stored*>(tensor.data.data));
    return read(converter.GetData().data());
  }
  throw Unsupported("a sparse tensor has an unusual type");
}

void ReadNibbles(const TfLiteTensor& tensor, std::vector<float>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const int nibble = tensor.data.uint8[i / 2] >> (i % 2 * 4) & 15;
    values[i] = nibble < 8 ? nibble : nibble - 16;
  }
}

void ApplyScales(const TfLiteTensor& tensor, std::vector<float>& values) {
  if (tensor.quantization.type != kTfLiteAffineQuantization) return;
  const auto& affine =
      *static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
  const int scales = affine.scale->size;
  const size_t run =
      scales == 1 ? values.size()
                  : StridesOf(DimsOf(tensor))[affine.quantized_dimension];
  for (size_t start = 0; start < values.size(); start += run) {
    const int k = start / run % scales;
    const float scale = affine.scale->data[k];
    const float zero = affine.zero_point->data[k % affine.zero_point->size];
    for (size_t i = start; i < start + run; ++i) {
      values[i] = (values[i] - zero) * scale;
    }
  }
}

template <typename T>
void WriteAs(const std::vector<float>& values, TfLiteTensor& tensor) {
  const bool quantized = IsQuantized(tensor);
  const double steps = quantized ? 1.0 / tensor.params.scale : 1.0;
  const double zero = quantized ? tensor.params.zero_point : 0;
  std::transform(
      values.begin(), values.end(), static_cast<T*>(tensor.data.data),
      [&](float value) {
        // fmax also replaces NaN.
        const double lowest = std::numeric_limits<T>::lowest();
        const double above = std::fmax(std::rint(value * steps) + zero, lowest);
        return static_cast<T>(std::fmin(above, std::numeric_limits<T>::max()));
      });
}

constexpr auto kAsFloat = [](auto value) { return static_cast<float>(value); };

}  // namespace

Dims DimsOf(const TfLiteTensor& tensor) {
  return {tensor.dims->data, tensor.dims->data + tensor.dims->size};
}

bool IsConstant(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteMmapRo ||
         tensor.allocation_type == kTfLitePersistentRo;
}

bool IsQuantized(const TfLiteTensor& tensor) {
  return (tensor.type == kTfLiteInt8 || tensor.type == kTfLiteUInt8) &&
         tensor.params.scale > 0;
}

void ReadFloats(const TfLiteTensor& tensor, std::vector<float>& values) {
  values.resize(SizeOf(DimsOf(tensor)));
  switch (tensor.type) {
    case kTfLiteFloat32:
      return ReadAs<float>(tensor, values, kAsFloat);
    case kTfLiteFloat16:
      return ReadAs<uint16_t, Eigen::half>(tensor, values,
                                           fp16_ieee_to_fp32_value);
    case kTfLiteBool:
      return ReadAs<bool>(tensor, values, kAsFloat);
    case kTfLiteInt4:
      ReadNibbles(tensor, values);
      break;
    case kTfLiteInt8:
      ReadAs<int8_t>(tensor, values, kAsFloat);
      break;
    case kTfLiteUInt8:
      ReadAs<uint8_t>(tensor, values, kAsFloat);
      break;
    case kTfLiteInt32:
      ReadAs<int32_t>(tensor, values, kAsFloat);
      break;
    case kTfLiteInt64:
      ReadAs<int64_t>(tensor, values, kAsFloat);
      break;
    default:
      throw Unsupported(std::string("it has a tensor of type ") +
                        TfLiteTypeGetName(tensor.type));
  }
  ApplyScales(tensor, values);
}

void WriteFloats(const std::vector<float>& values, TfLiteTensor& tensor) {
  switch (tensor.type) {
    case kTfLiteInt8:
      return WriteAs<int8_t>(values, tensor);
    case kTfLiteUInt8:
      return WriteAs<uint8_t>(values, tensor);
    case kTfLiteInt32:
      return WriteAs<int32_t>(values, tensor);
    case kTfLiteBool:
      return WriteAs<bool>(values, tensor);
    default:
      throw Unsupported("an output has an unusual type");
  }
}

}  // namespace forge
