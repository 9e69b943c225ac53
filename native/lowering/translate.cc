#include "lowering/translate.h"

#include <set>

#include "absl/algorithm/container.h"
#include "lowering/ops.h"
#include "plugin/no_throw.h"

namespace forge {
namespace {

void Lower(Translation& translation, const Op& node) {
  OpContext op(translation, node);
  for (const auto family :
       {LowerConvolution, LowerElementwise, LowerMovement, LowerMatrixProduct,
        LowerReduction, LowerResize, LowerLstm, LowerCustom}) {
    if (family(op)) return;
  }
  throw Unsupported("Operation is not supported.");
}

}  // namespace

absl::StatusOr<Translated> Translate(const ModelView& model,
                                     const Partition& partition,
                                     Backend backend, bool allow_quantized,
                                     bool fp16) {
  return NoThrow([&]() -> absl::StatusOr<Translated> {
    Translation translation{Program(backend), model, allow_quantized, fp16};
    for (const int op : partition.ops) {
      if (absl::c_linear_search(model.weight_decoders(), op)) continue;
      Lower(translation, model.At(op));
    }
    Program& program = translation.program;
    std::set<int> outputs(partition.outputs.begin(), partition.outputs.end());
    outputs.insert(translation.states.begin(), translation.states.end());
    for (const int tensor : outputs) {
      Require(translation.operands.count(tensor), "an output is a constant");
      program.Output(tensor, translation.operands[tensor]);
    }
    Require(!outputs.empty(), "nothing reads its result");
    const bool needs_fp32 = program.needs_fp32;
    auto graph = std::move(program).ToGraph();
    if (!graph.ok()) return graph.status();
    return Translated{std::move(*graph), needs_fp32};
  });
}

absl::Status CheckTranslatable(const ModelView& model, int op,
                               bool allow_quantized) {
  return NoThrow([&] {
    Translation scratch{Program(Backend::kCl), model, allow_quantized, false};
    Lower(scratch, model.At(op));
    return absl::OkStatus();
  });
}

}  // namespace forge
