#include "plugin/model_view.h"

#include "absl/strings/str_cat.h"
#include "tensorflow/lite/array.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/util.h"

namespace forge {
namespace {

std::vector<int> ToVector(const TfLiteIntArray* array) {
  return {array->data, array->data + array->size};
}

bool IsDecoder(const Op& op) {
  const int code = op.registration->builtin_code;
  return code == kTfLiteBuiltinDequantize || code == kTfLiteBuiltinDensify;
}

}  // namespace

ModelView::ModelView(TfLiteContext* context) : context_(context) {
  TfLiteIntArray* plan = nullptr;
  if (context->GetExecutionPlan(context, &plan) != kTfLiteOk) return;
  std::map<int, int> weights_behind;
  for (const int index : ToVector(plan)) {
    const Op op = At(index);
    TfLiteIntArray& inputs = *op.node->inputs;
    if (IsDecoder(op)) {
      const auto earlier = weights_behind.find(inputs.data[0]);
      const int source =
          earlier == weights_behind.end() ? inputs.data[0] : earlier->second;
      if (context->tensors[source].allocation_type == kTfLiteMmapRo) {
        weights_behind[op.node->outputs->data[0]] = source;
        weight_decoders_.push_back(index);
        continue;
      }
    }
    ops_.push_back(index);
    for (int& input : absl::MakeSpan(inputs.data, inputs.size)) {
      const auto weights = weights_behind.find(input);
      if (weights == weights_behind.end()) continue;
      original_inputs_[&input] = std::exchange(input, weights->second);
    }
  }
}

ModelView::~ModelView() {
  for (const auto& [input, original] : original_inputs_) *input = original;
}

Op ModelView::At(int index) const {
  Op op{};
  context_->GetNodeAndRegistration(context_, index, &op.node, &op.registration);
  return op;
}

std::string ModelView::NameOf(int index) const {
  const TfLiteRegistration& registration = *At(index).registration;
  const std::string name = tflite::GetOpNameByRegistration(registration);
  return name.empty() ? absl::StrCat("op code ", registration.builtin_code)
                      : name;
}

absl::StatusOr<std::vector<Partition>> ModelView::Group(
    const std::vector<int>& ops) const {
  TfLiteDelegateParams* groups = nullptr;
  int count = 0;
  if (context_->PreviewDelegatePartitioning(context_,
                                            tflite::BuildTfLiteArray(ops).get(),
                                            &groups, &count) != kTfLiteOk) {
    return absl::InternalError(
        "The interpreter could not partition its graph.");
  }
  std::vector<Partition> partitions;
  for (const TfLiteDelegateParams& group : absl::MakeSpan(groups, count)) {
    partitions.push_back({ToVector(group.nodes_to_replace),
                          ToVector(group.input_tensors),
                          ToVector(group.output_tensors)});
  }
  return partitions;
}

}  // namespace forge
