// With 8-bit weights and float data, the CPU rounds the data to 8 bits as well.
// Unless the GPU does the same, their results differ by a percent or two.
#include "absl/strings/str_cat.h"
#include "lowering/ops.h"

namespace forge {

Operand RoundedAsOnCpu(OpContext& op, const Operand& x, int weights,
                       int kept_axes, bool asymmetric) {
  const TfLiteType stored = op.InputTensor(weights).type;
  const ModelView& model = op.translation.model;
  if (stored == kTfLiteFloat32 || op.InputTensor(0).type != kTfLiteFloat32 ||
      model.IsDecodedFirst(op.op, weights) || x.constant ||
      op.translation.fp16) {
    return x;
  }
  Program& program = op.program;
  std::set<int> axes;
  for (int axis = kept_axes; axis < x.rank(); ++axis) axes.insert(axis);
  const Operand high = Reduce(program, x, axes, "max($0, $1)");
  const Operand low = Reduce(program, x, axes, "min($0, $1)");

  const auto nearest = [](const std::string& value) {
    return absl::StrCat("(sign(", value, ") * floor(FABS(", value,
                        ") + 0.5f))");
  };
  const Operand step =
      Map(program,
          asymmetric ? "max(max($0, 0.0f) - min($1, 0.0f), 1e-30f) / 255.0f"
                     : "max(max($0, -$1), 1e-30f) / 127.0f",
          {high, low}, high.dims);
  const std::string highest =
      asymmetric ? nearest("min($2, 0.0f) / $1") + " + 255.0f" : "127.0f";
  return Map(program,
             absl::StrCat("min(", nearest("$0 / $1"), ", ", highest, ") * $1"),
             {x, step, low}, x.dims);
}

}  // namespace forge
