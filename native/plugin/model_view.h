// The ops of one subgraph, as the interpreter shows them to a delegate.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/lite/core/c/common.h"

namespace forge {

// Ops that run as one GPU node, and the tensors that cross its border.
struct Partition {
  std::vector<int> ops;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

struct Op {
  TfLiteNode* node;
  TfLiteRegistration* registration;
};

class ModelView {
 public:
  // Points each reader of decoded weights at the stored ones, which the GPU
  // delegate decodes itself. The destructor undoes that.
  explicit ModelView(TfLiteContext* context);
  ~ModelView();
  ModelView(const ModelView&) = delete;

  TfLiteContext* context() const { return context_; }

  // In execution order, without weight_decoders().
  const std::vector<int>& ops() const { return ops_; }
  // The DEQUANTIZE and DENSIFY ops of constants.
  const std::vector<int>& weight_decoders() const { return weight_decoders_; }

  // Whether the CPU would give `op` this input as floats, though it is stored
  // otherwise.
  bool IsDecodedFirst(const Op& op, int input) const {
    return original_inputs_.count(&op.node->inputs->data[input]);
  }

  Op At(int index) const;
  std::string NameOf(int index) const;

  // How the interpreter would group `ops` if they were delegated.
  absl::StatusOr<std::vector<Partition>> Group(
      const std::vector<int>& ops) const;

 private:
  TfLiteContext* const context_;
  std::vector<int> ops_;
  std::vector<int> weight_decoders_;
  std::map<int*, int> original_inputs_;
};

}  // namespace forge
