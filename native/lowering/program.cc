#include "lowering/program.h"

#include <numeric>

#include "absl/algorithm/container.h"
#include "lowering/fusion.h"
#include "lowering/scalar_shader.h"
#include "tensorflow/lite/delegates/gpu/common/util.h"

namespace forge {
namespace {

// With four channels, both back ends store a value in row-major order. It has
// rows because a GPU limits how far a dispatch may reach along one axis.
Dims ArrayOf(int size) {
  const int texels = gpu::DivideRoundUp(size, 4);
  const int rows = gpu::DivideRoundUp(texels, 4096);
  return {rows, gpu::DivideRoundUp(texels, rows), 4};
}

}  // namespace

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
  const Operand array = NewValue(ArrayOf(SizeOf(dims)));
  slots_.back().tensor = tensor;
  ShaderWriter shader(*this);
  const Operand operand = shader.Finish(shader.Read(array, "i"), dims);
  slots_[operand.value].runs = {{array, operand.size()}};
  return operand;
}

void Program::Output(int tensor, const Operand& operand) {
  outputs_.emplace_back(tensor, operand);
}

bool Program::IsInput(const Operand& operand) const {
  return slots_[operand.value].tensor >= 0;
}

Operand Program::Add(std::string type, std::any attributes,
                     const std::vector<Operand>& inputs, const Dims& dims) {
  Step step{{std::move(type), std::move(attributes)}};
  for (const Operand& input : inputs) {
    Require(!input.constant, "an input must not be constant");
    step.inputs.push_back(input.value);
  }
  const Operand result = NewValue(dims);
  step.result = result.value;
  steps_.push_back(std::move(step));
  return result;
}

Operand Program::Reshape(const Operand& operand, const Dims& dims) {
  Require(operand.size() == SizeOf(dims), "its shapes do not agree");
  if (operand.constant || Layout(operand.dims) == Layout(dims)) {
    return {dims, operand.value, operand.constant};
  }
  const auto runs = RunsOf(operand);
  const Operand& source = runs.size() == 1 ? runs[0].source : operand;
  if (IsInput(source)) {
    ShaderWriter shader(*this);
    return MadeOf(shader.Finish(shader.Read(source, "i"), dims), {operand});
  }
  if (Layout(source.dims) == Layout(dims)) return {dims, source.value};
  return MadeOf(Add(gpu::OperationType::RESHAPE,
                    gpu::ReshapeAttributes{Layout(dims)}, {source}, dims),
                {operand});
}

Operand Program::MadeOf(const Operand& result,
                        const std::vector<Operand>& parts) {
  std::vector<Run> runs;
  for (const Operand& part : parts) {
    absl::c_move(RunsOf(part), std::back_inserter(runs));
  }
  // Joining a value to itself again and again would double the list each time.
  if (runs.size() <= 64) slots_[result.value].runs = std::move(runs);
  return result;
}

std::vector<Run> Program::RunsOf(const Operand& operand) const {
  if (operand.constant || slots_[operand.value].runs.empty()) {
    return {{operand, operand.size()}};
  }
  return slots_[operand.value].runs;
}

Operand Program::Join(const std::vector<Run>& runs) {
  ShaderWriter shader(*this);
  const auto result = shader.Float("0.0f");
  int end = 0;
  for (const Run& run : runs) {
    shader.Line(end ? "else " : "", "if (i < ", end + run.size, ") {");
    const auto value = shader.Read(run.source, absl::StrCat("i - ", end));
    shader.Line(result, " = ", value, ";\n}");
    end += run.size;
  }
  return shader.Finish(result, ArrayOf(end));
}

std::vector<int> Program::Pack(std::vector<Delivery>& deliveries) {
  std::vector<int> arrays;
  std::vector<Run> waiting;
  int offset = 0;
  const auto flush = [&] {
    arrays.push_back(Join(std::exchange(waiting, {})).value);
    offset = 0;
  };
  for (const auto& [tensor, operand] : outputs_) {
    int start = 0;
    for (const Run& run : RunsOf(operand)) {
      // OpenGL ES promises no buffer of more than 128 MiB.
      const bool full = offset > 0 && run.size > (1 << 25) - offset;
      if (full || waiting.size() == kMostShaderInputs) flush();
      deliveries.push_back(
          {tensor, start, run.size, static_cast<int>(arrays.size()), offset});
      waiting.push_back(run);
      start += run.size;
      offset += run.size;
    }
  }
  flush();
  return arrays;
}

absl::StatusOr<Graph> Program::ToGraph() && {
  Graph made;
  const std::vector<int> arrays = Pack(made.deliveries);
  std::vector<gpu::BHWC> layouts;
  for (const Slot& slot : slots_) layouts.push_back(slot.layout);
  auto steps = Fuse(std::move(steps_), layouts, arrays, backend_);

  // The graph lists its outputs in the order in which they are made here.
  gpu::GraphFloat32& graph = made.graph;
  std::vector<gpu::Value*> values(slots_.size());
  const auto id = [&](int slot) {
    if (!values[slot]) {
      values[slot] = graph.NewValue();
      values[slot]->tensor = {gpu::DataType::FLOAT32, slots_[slot].layout,
                              slots_[slot].tensor};
    }
    return values[slot]->id;
  };
  for (Step& step : steps) {
    gpu::Node* node = graph.NewNode();
    node->operation = std::move(step.operation);
    for (const int input : step.inputs) {
      RETURN_IF_ERROR(graph.AddConsumer(node->id, id(input)));
    }
    RETURN_IF_ERROR(graph.SetProducer(node->id, id(step.result)));
  }
  return made;
}

}  // namespace forge
