#include "lowering/program.h"

#include <numeric>
#include <set>

#include "absl/algorithm/container.h"
#include "lowering/scalar_shader.h"

namespace forge {

int SizeOf(const Dims& dims) {
  return absl::c_accumulate(dims, 1, std::multiplies<int>());
}

Dims StridesOf(const Dims& dims) {
  Dims strides(dims.size());
  std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), 1,
                      std::multiplies<int>());
  return strides;
}

Operand Constant(Dims dims, std::vector<float> values) {
  return {std::move(dims), -1,
          std::make_shared<const std::vector<float>>(std::move(values))};
}

gpu::BHWC Program::Layout(const Dims& dims) const {
  const int rank = dims.size();
  const int channels = rank > 0 ? dims[rank - 1] : 1;
  const int width = rank > 1 ? dims[rank - 2] : 1;
  const int batch = rank == 4 && !on_gl() ? dims[0] : 1;
  return gpu::BHWC(batch, SizeOf(dims) / (batch * width * channels), width,
                   channels);
}

bool Program::KeepsAxes(const Dims& dims) const {
  return dims.size() < 4 || (dims.size() == 4 && (dims[0] == 1 || !on_gl()));
}

Operand Program::NewValue(const Dims& dims) {
  slots_.push_back({Layout(dims)});
  return {dims, static_cast<int>(slots_.size()) - 1};
}

Operand Program::Input(int tensor, const Dims& dims) {
  const Operand operand = NewValue(dims);
  slots_.back().tensor = tensor;
  return operand;
}

void Program::Output(int tensor, const Operand& operand) {
  outputs_.emplace_back(tensor, operand);
}

std::vector<Operand> Program::Add(Emit emit, const std::vector<Operand>& inputs,
                                  const std::vector<Dims>& results) {
  Step step{std::move(emit)};
  for (const Operand& input : inputs) {
    Require(!input.constant, "an input must not be constant");
    step.inputs.push_back(input.value);
  }
  std::vector<Operand> operands;
  for (const Dims& dims : results) {
    operands.push_back(NewValue(dims));
    step.results.push_back(operands.back().value);
  }
  steps_.push_back(std::move(step));
  return operands;
}

Operand Program::Add(std::string type, std::any attributes,
                     const std::vector<Operand>& inputs, const Dims& dims) {
  auto emit = [operation = gpu::Operation{type, std::move(attributes)}](
                  gpu::GraphFloat32& graph, const Values& in,
                  const Values& out) mutable {
    gpu::Node* node = graph.NewNode();
    node->operation = std::move(operation);
    for (const gpu::Value* value : in) {
      RETURN_IF_ERROR(graph.AddConsumer(node->id, value->id));
    }
    return graph.SetProducer(node->id, out[0]->id);
  };
  return Add(std::move(emit), inputs, {dims})[0];
}

Operand Program::Reshape(const Operand& operand, const Dims& dims) {
  Require(operand.size() == SizeOf(dims), "its shapes do not agree");
  if (operand.constant || Layout(operand.dims) == Layout(dims)) {
    return {dims, operand.value, operand.constant};
  }
  return Add(gpu::OperationType::RESHAPE, gpu::ReshapeAttributes{Layout(dims)},
             {operand}, dims);
}

// Upstream's fusions drop a value that has one reader, output or not. So an
// output that is also read, or is an input or another output, gets a copy.
void Program::GiveOutputsValuesOfTheirOwn() {
  std::set<int> read;
  for (const Step& step : steps_) {
    read.insert(step.inputs.begin(), step.inputs.end());
  }
  std::multiset<int> wanted;
  for (const auto& output : outputs_) wanted.insert(output.second.value);
  for (auto& [tensor, operand] : outputs_) {
    if (operand.constant || slots_[operand.value].tensor >= 0 ||
        read.count(operand.value) || wanted.count(operand.value) > 1) {
      ShaderWriter copy(*this);
      operand = copy.Finish(copy.Read(operand, "i"), operand.dims);
    }
    slots_[operand.value].tensor = tensor;
  }
}

absl::StatusOr<gpu::GraphFloat32> Program::ToGraph() && {
  GiveOutputsValuesOfTheirOwn();
  std::set<int> live;
  for (const auto& output : outputs_) live.insert(output.second.value);
  const auto is_live = [&](int value) { return live.count(value) > 0; };
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (!absl::c_any_of(step->results, is_live)) continue;
    live.insert(step->inputs.begin(), step->inputs.end());
    live.insert(step->results.begin(), step->results.end());
  }

  gpu::GraphFloat32 graph;
  Values values(slots_.size());
  for (const int slot : live) {
    values[slot] = graph.NewValue();
    values[slot]->tensor.type = gpu::DataType::FLOAT32;
    values[slot]->tensor.shape = slots_[slot].layout;
    values[slot]->tensor.ref = slots_[slot].tensor;
  }
  const auto values_of = [&](const std::vector<int>& slots) {
    Values found;
    for (const int slot : slots) found.push_back(values[slot]);
    return found;
  };
  for (Step& step : steps_) {
    if (!absl::c_any_of(step.results, is_live)) continue;
    RETURN_IF_ERROR(
        step.emit(graph, values_of(step.inputs), values_of(step.results)));
  }
  return graph;
}

}  // namespace forge
