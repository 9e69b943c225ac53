// A partition as a list of GPU steps, each with one float result.
//
// A step is either one of upstream's tuned operations, used only in the forms
// in which it is right, or a ScalarShader of ours, which can express any form.
#pragma once

#include <any>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "plugin/profile.h"
#include "tensorflow/lite/delegates/gpu/common/model.h"
#include "tensorflow/lite/delegates/gpu/common/operations.h"

namespace forge {

namespace gpu = tflite::gpu;

// Says why an op has to stay on the CPU.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void Require(bool condition, const char* otherwise) {
  if (!condition) throw Unsupported(otherwise);
}

using Dims = std::vector<int>;

int SizeOf(const Dims& dims);
// Row-major.
Dims StridesOf(const Dims& dims);

// A tensor of any rank: a constant, or a value that the GPU holds.
struct Operand {
  Dims dims;
  int value = -1;
  std::shared_ptr<const std::vector<float>> constant;

  int rank() const { return dims.size(); }
  int size() const { return SizeOf(dims); }
  int channels() const { return dims.empty() ? 1 : dims.back(); }
};

Operand Constant(Dims dims, std::vector<float> values);
inline Operand Scalar(float value) { return Constant({}, {value}); }

// The first `size` elements of a value, in row-major order.
struct Run {
  Operand source;
  int size;
};

struct Step {
  gpu::Operation operation;
  std::vector<int> inputs;
  int result;
};

// Where some of an output tensor's elements arrive.
struct Delivery {
  int tensor;
  int start;
  int size;
  // Which of the graph's outputs holds them, and from where.
  int buffer;
  int offset;
};

// Each input and output of `graph` is a plain array of floats, so it is copied
// as it is. An input holds the tensor that its `ref` names.
struct Graph {
  gpu::GraphFloat32 graph;
  std::vector<Delivery> deliveries;
};

class Program {
 public:
  explicit Program(Backend backend) : backend_(backend) {}

  bool on_gl() const { return backend_ == Backend::kGl; }

  // How a tensor lies on the GPU. Its last dimensions are the channels, width
  // and height. OpenGL ES has no batch, so there the height takes that too.
  gpu::BHWC Layout(const Dims& dims) const;
  // Whether each dimension of `dims` is one axis of its layout.
  bool KeepsAxes(const Dims& dims) const;

  // Set by a step whose result half precision would ruin, such as an index.
  bool needs_fp32 = false;

  Operand Input(int tensor, const Dims& dims);
  void Output(int tensor, const Operand& operand);
  bool IsInput(const Operand& operand) const;

  // `inputs` must be distinct values.
  Operand Add(std::string type, std::any attributes,
              const std::vector<Operand>& inputs, const Dims& dims);
  Operand Add(gpu::OperationType type, std::any attributes,
              const std::vector<Operand>& inputs, const Dims& dims) {
    return Add(ToString(type), std::move(attributes), inputs, dims);
  }

  Operand Reshape(const Operand& operand, const Dims& dims);

  // Notes that `result` is `parts` end to end. A reader may then go to those,
  // and if all do, the step that makes `result` never runs.
  Operand MadeOf(const Operand& result, const std::vector<Operand>& parts);
  std::vector<Run> RunsOf(const Operand& operand) const;

  // The steps that the outputs depend on.
  absl::StatusOr<Graph> ToGraph() &&;

 private:
  struct Slot {
    gpu::BHWC layout;
    int tensor = -1;
    std::vector<Run> runs;
  };

  Operand NewValue(const Dims& dims);
  // Gathers the outputs in as few arrays as a shader's limits allow.
  std::vector<int> Pack(std::vector<Delivery>& deliveries);
  Operand Join(const std::vector<Run>& runs);

  const Backend backend_;
  std::vector<Slot> slots_;
  std::vector<Step> steps_;
  std::vector<std::pair<int, Operand>> outputs_;
};

}  // namespace forge
