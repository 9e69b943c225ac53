// Translates ops of a model into a graph for upstream's back ends.
#pragma once

#include "lowering/program.h"
#include "plugin/model_view.h"

namespace forge {

struct Translated : Graph {
  bool needs_fp32;
};

absl::StatusOr<Translated> Translate(const ModelView& model,
                                     const Partition& partition,
                                     Backend backend, bool allow_quantized,
                                     bool fp16);

// Runs the same code as Translate on one op, so the two cannot disagree.
absl::Status CheckTranslatable(const ModelView& model, int op,
                               bool allow_quantized);

}  // namespace forge
