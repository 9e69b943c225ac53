#include "lowering/op_context.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "lowering/host_tensor.h"

namespace forge {
namespace {

int KindOf(const TfLiteTensor& tensor) {
  if (tensor.type == kTfLiteFloat32) return kFloat;
  if (tensor.type == kTfLiteBool) return kBool;
  if (IsQuantized(tensor)) return kQuantized;
  const bool scaled = tensor.quantization.type == kTfLiteAffineQuantization;
  // Weights and biases, in whatever form they are stored.
  if (IsConstant(tensor) && (scaled || tensor.type == kTfLiteFloat16)) {
    return kFloat;
  }
  const bool whole = tensor.type == kTfLiteInt32 || tensor.type == kTfLiteInt64;
  return whole && !scaled ? kInteger : 0;
}

}  // namespace

int AxisOf(int axis, int rank) {
  Require(axis >= -rank && axis < rank, "an axis is out of range");
  return axis < 0 ? axis + rank : axis;
}

bool OpContext::Has(int input) const {
  return input < input_count() &&
         op.node->inputs->data[input] != kTfLiteOptionalTensor;
}

const TfLiteTensor& OpContext::InputTensor(int input) const {
  Require(Has(input), "an input is missing");
  return translation.model.context()->tensors[op.node->inputs->data[input]];
}

const TfLiteTensor& OpContext::OutputTensor(int output) const {
  return translation.model.context()->tensors[op.node->outputs->data[output]];
}

Dims OpContext::OutputDims(int output) const {
  const Dims dims = DimsOf(OutputTensor(output));
  Require(SizeOf(dims) > 0, "it has an empty tensor");
  return dims;
}

void OpContext::CheckKind(const TfLiteTensor& tensor, int kinds) {
  int kind = KindOf(tensor);
  if (kind == kQuantized && IsConstant(tensor)) kind = kFloat;
  if (!(kind & kinds)) {
    throw Unsupported(absl::StrCat("it has a tensor of type ",
                                   TfLiteTypeGetName(tensor.type)));
  }
  Require(kind != kQuantized || translation.allow_quantized,
          "quantized ops are turned off (experimental_flags)");
  Require(tensor.bytes < std::numeric_limits<int>::max(),
          "a tensor is too large");
  if (kind == kInteger) program.needs_fp32 = true;
}

Operand OpContext::In(int input, int kinds) {
  const TfLiteTensor& tensor = InputTensor(input);
  CheckKind(tensor, kinds);
  const Dims dims = DimsOf(tensor);
  Require(SizeOf(dims) > 0, "it has an empty tensor");
  if (IsConstant(tensor)) {
    std::vector<float> values;
    ReadFloats(tensor, values);
    return Constant(dims, std::move(values));
  }
  const int index = op.node->inputs->data[input];
  auto& operands = translation.operands;
  if (!operands.count(index)) operands[index] = program.Input(index, dims);
  return operands[index];
}

std::vector<int> OpContext::Integers(int input) const {
  const TfLiteTensor& tensor = InputTensor(input);
  Require(IsConstant(tensor), "its axes or sizes are not constant");
  const int size = SizeOf(DimsOf(tensor));
  if (tensor.type == kTfLiteInt32) {
    return {tensor.data.i32, tensor.data.i32 + size};
  }
  Require(tensor.type == kTfLiteInt64, "its axes or sizes are not integers");
  return {tensor.data.i64, tensor.data.i64 + size};
}

void OpContext::Define(const Operand& result, int output) {
  Require(!result.constant && !IsConstant(OutputTensor(output)),
          "all of its inputs are constant");
  translation.operands[op.node->outputs->data[output]] =
      program.Reshape(result, OutputDims(output));
}

void OpContext::Out(const Operand& result, int kinds, int output) {
  const TfLiteTensor& tensor = OutputTensor(output);
  CheckKind(tensor, kinds);
  Require(tensor.type != kTfLiteInt64, "it has a tensor of type INT64");
  if (!IsQuantized(tensor)) return Define(result, output);
  const int lowest = tensor.type == kTfLiteInt8 ? -128 : 0;
  gpu::QuantizeAndDequantizeAttributes steps;
  steps.scale = tensor.params.scale;
  steps.min = steps.scale * (lowest - tensor.params.zero_point);
  steps.max = steps.scale * (lowest + 255 - tensor.params.zero_point);
  Define(program.Add(gpu::OperationType::QUANTIZE_AND_DEQUANTIZE, steps,
                     {result}, result.dims),
         output);
}

void OpContext::OutMoved(const Operand& result, int input, int output) {
  const TfLiteTensor &from = InputTensor(input), &to = OutputTensor(output);
  CheckKind(to, kMovable);
  Require(!IsQuantized(to) || (from.params.scale == to.params.scale &&
                               from.params.zero_point == to.params.zero_point),
          "its input and output are quantized differently");
  Define(result, output);
}

}  // namespace forge
