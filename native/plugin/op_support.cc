#include "plugin/op_support.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lowering/host_tensor.h"
#include "lowering/translate.h"
#include "plugin/no_throw.h"
#include "tensorflow/lite/context_util.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace forge {
namespace {

using tflite::TfLiteIntArrayView;

// The newest version of each op in the source that we were built from. A newer
// runtime may give the same op code a meaning that our parsers never saw.
int NewestKnownVersion(int code) {
  switch (code) {
#define X(name, version)               \
  case tflite::BuiltinOperator_##name: \
    return version;
#include "op_versions.inc"
#undef X
  }
  return 0;
}

absl::Status CheckKnown(const TfLiteContext& context, const Op& op) {
  const int code = op.registration->builtin_code;
  if (code == tflite::BuiltinOperator_DELEGATE) {
    return absl::UnimplementedError("another delegate has taken it");
  }
  if (code > tflite::BuiltinOperator_MAX) {
    return absl::UnimplementedError("its op code is newer than this plugin");
  }
  const int known = NewestKnownVersion(code);
  if (code != tflite::BuiltinOperator_CUSTOM &&
      op.registration->version > known) {
    return absl::UnimplementedError(
        absl::StrCat("version ", op.registration->version,
                     " is newer than this plugin, which knows up to ", known));
  }
  for (const TfLiteIntArray* tensors : {op.node->inputs, op.node->outputs}) {
    for (const int index : TfLiteIntArrayView(tensors)) {
      if (index == kTfLiteOptionalTensor) continue;
      const TfLiteTensor& tensor = context.tensors[index];
      if (tensor.type > kTfLiteInt4 ||
          tensor.quantization.type > kTfLiteAffineQuantization) {
        return absl::UnimplementedError(
            "a tensor's type or quantization is newer than this plugin");
      }
    }
  }
  return absl::OkStatus();
}

bool AnyDynamic(const TfLiteContext& context, const TfLiteIntArray* tensors) {
  return absl::c_any_of(TfLiteIntArrayView(tensors), [&](int index) {
    return index != kTfLiteOptionalTensor &&
           context.tensors[index].allocation_type == kTfLiteDynamic;
  });
}

// A WHILE or IF that resizes a graph in mid-run applies the delegate again, to
// inputs that as yet have no bytes. Building as often would be far too slow.
bool IsResizedEachRound(const TfLiteContext& context) {
  return absl::c_any_of(absl::MakeSpan(context.tensors, context.tensors_size),
                        [](const TfLiteTensor& tensor) {
                          return tensor.allocation_type == kTfLiteCustom &&
                                 tensor.bytes == 0 && tensor.dims &&
                                 SizeOf(DimsOf(tensor)) > 0;
                        });
}

}  // namespace

Declined DeclineUnsupported(const ModelView& model, bool allow_quantized) {
  TfLiteContext& context = *model.context();
  Declined declined;
  // The interpreter works out no shape beyond the first dynamic tensor.
  bool shapes_known = !IsResizedEachRound(context);
  for (const int index : model.ops()) {
    const Op op = model.At(index);
    shapes_known = shapes_known && !AnyDynamic(context, op.node->outputs);
    const absl::Status status = NoThrow([&] {
      if (!shapes_known || AnyDynamic(context, op.node->inputs)) {
        return absl::UnimplementedError(
            "its shapes are known only while the model runs");
      }
      RETURN_IF_ERROR(CheckKnown(context, op));
      return CheckTranslatable(model, index, allow_quantized);
    });
    if (!status.ok()) declined[index] = status.message();
  }
  return declined;
}

}  // namespace forge
