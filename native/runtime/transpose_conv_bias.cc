#include "runtime/transpose_conv_bias.h"

#include "tensorflow/lite/kernels/internal/reference/transpose_conv.h"
#include "tensorflow/lite/kernels/internal/tensor_ctypes.h"
#include "tensorflow/lite/kernels/kernel_util.h"

namespace forge {
namespace {

using tflite::GetInput;
using tflite::GetTensorData;
using tflite::GetTensorShape;

// How much is cut from both ends together along `axis`, which is 1 or 2.
int Cropped(TfLiteContext* context, TfLiteNode* node, int axis, int stride) {
  if (TransposeConvBiasOptions(*node).padding != kTfLitePaddingSame) return 0;
  const int image = GetInput(context, node, 0)->dims->data[axis];
  const int window = GetInput(context, node, 1)->dims->data[axis];
  return std::max(0, window - (image - 1) % stride - 1);
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE_EQ(context, node->inputs->size, 3);
  TF_LITE_ENSURE_EQ(context, node->outputs->size, 1);
  const TfLiteTensor* inputs[3];
  for (int i = 0; i < 3; ++i) {
    TF_LITE_ENSURE_OK(context,
                      tflite::GetInputSafe(context, node, i, &inputs[i]));
    TF_LITE_ENSURE_TYPES_EQ(context, inputs[i]->type, kTfLiteFloat32);
    TF_LITE_ENSURE_EQ(context, inputs[i]->dims->size, i < 2 ? 4 : 1);
  }
  const int *image = inputs[0]->dims->data, *weights = inputs[1]->dims->data;
  TF_LITE_ENSURE_EQ(context, image[3], weights[3]);
  TF_LITE_ENSURE_EQ(context, inputs[2]->dims->data[0], weights[0]);
  const auto options = TransposeConvBiasOptions(*node);
  TF_LITE_ENSURE(context,
                 options.stride_height > 0 && options.stride_width > 0);
  TfLiteTensor* output = tflite::GetOutput(context, node, 0);
  TF_LITE_ENSURE_TYPES_EQ(context, output->type, kTfLiteFloat32);

  TfLiteIntArray* dims = TfLiteIntArrayCopy(inputs[0]->dims);
  for (const int axis : {1, 2}) {
    const int stride = axis == 1 ? options.stride_height : options.stride_width;
    dims->data[axis] = stride * (image[axis] - 1) + weights[axis] -
                       Cropped(context, node, axis, stride);
  }
  dims->data[3] = weights[0];
  return context->ResizeTensor(context, output, dims);
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  const auto options = TransposeConvBiasOptions(*node);
  tflite::ConvParams params{};
  params.stride_height = options.stride_height;
  params.stride_width = options.stride_width;
  params.padding_values.height =
      Cropped(context, node, 1, params.stride_height) / 2;
  params.padding_values.width =
      Cropped(context, node, 2, params.stride_width) / 2;
  params.float_activation_min = std::numeric_limits<float>::lowest();
  params.float_activation_max = std::numeric_limits<float>::max();
  const TfLiteTensor* image = GetInput(context, node, 0);
  const TfLiteTensor* weights = GetInput(context, node, 1);
  const TfLiteTensor* bias = GetInput(context, node, 2);
  TfLiteTensor* output = tflite::GetOutput(context, node, 0);
  tflite::reference_ops::TransposeConv(
      params, GetTensorShape(image), GetTensorData<float>(image),
      GetTensorShape(weights), GetTensorData<float>(weights),
      GetTensorShape(bias), GetTensorData<float>(bias), GetTensorShape(output),
      GetTensorData<float>(output), {}, nullptr);
  return kTfLiteOk;
}

}  // namespace

TfLiteRegistration* RegisterTransposeConvBias() {
  static TfLiteRegistration registration{nullptr, nullptr, Prepare, Invoke};
  return &registration;
}

}  // namespace forge
