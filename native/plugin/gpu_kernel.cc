#include "plugin/gpu_kernel.h"

#include "absl/algorithm/container.h"
#include "plugin/kernel_cache.h"
#include "tensorflow/lite/array.h"
#include "tensorflow/lite/context_util.h"
#include "tensorflow/lite/delegates/gpu/common/model_builder.h"
#include "tensorflow/lite/delegates/gpu/common/model_builder_helper.h"
#include "tensorflow/lite/delegates/gpu/common/quantization_util.h"

namespace forge {

// Changes with every input of the compile; see build_id.cc.
extern const char kBuildId[];

namespace {

namespace gpu = tflite::gpu;

void AddTensors(const TfLiteContext& context, const TfLiteIntArray* indices,
                CacheKey& key) {
  key.Add(indices->size);
  for (const int index : tflite::TfLiteIntArrayView(indices)) {
    key.Add(index);
    if (index == kTfLiteOptionalTensor) continue;
    const TfLiteTensor& tensor = context.tensors[index];
    key.Add(tensor.type).Add(tensor.dims->size);
    for (int size : tflite::TfLiteIntArrayView(tensor.dims)) key.Add(size);
    if (tensor.allocation_type == kTfLiteMmapRo) {
      key.Add({tensor.data.raw_const, tensor.bytes});
    }
  }
}

// An entry holds no weights, and its programs are found by their source text.
// So even two partitions with one key can only cost each other a compile.
CacheKey KeyOf(const ModelView& model, const Partition& partition,
               const Options& options, const gpu::InferenceOptions& inference,
               const DeviceInfo& device) {
  CacheKey key;
  key.Add(kBuildId).Add(options.model_token);
  key.Add(NameOf(device.backend)).Add(device.name).Add(device.driver);
  key.Add(static_cast<int>(inference.usage));
  for (const auto priority :
       {inference.priority1, inference.priority2, inference.priority3}) {
    key.Add(static_cast<int>(priority));
  }
  for (const int index : partition.ops) {
    const Op op = model.At(index);
    key.Add(model.NameOf(index)).Add(op.registration->version);
    AddTensors(*model.context(), op.node->inputs, key);
    AddTensors(*model.context(), op.node->outputs, key);
  }
  return key;
}

gpu::ObjectDef HostMemory(const TfLiteTensor& tensor) {
  gpu::ObjectDef definition;
  definition.data_type = gpu::ToDataType(tensor.type);
  definition.data_layout = gpu::DataLayout::BHWC;
  definition.object_type = gpu::ObjectType::CPU_MEMORY;
  definition.user_provided = true;
  return definition;
}

}  // namespace

absl::StatusOr<std::unique_ptr<GpuKernel>> GpuKernel::Build(
    const ModelView& model, const Partition& partition, const Options& options,
    const Device& device, bool fp16) {
  std::unique_ptr<GpuKernel> kernel(new GpuKernel({&device, fp16}));
  auto graph =
      kernel->Translate(model.context(), partition, options.allow_quantized);
  if (!graph.ok()) return graph.status();

  const auto inference = fp16 ? options.inference : InFp32(options.inference);
  const bool caching = !options.cache_dir.empty();
  CacheKey key;
  Programs programs;
  if (caching) {
    key = KeyOf(model, partition, options, inference, device.info());
    programs.bytes = LoadKernels(options.cache_dir, key);
  }
  const bool found = !programs.bytes.empty();
  auto session = device.Build(
      std::move(*graph), inference,
      [&](auto& builder) {
        return kernel->Describe(*model.context(), builder);
      },
      caching ? &programs : nullptr);
  if (!session.ok()) return session.status();
  kernel->session_ = std::move(*session);

  if (caching) {
    const bool hit = found && !programs.changed;
    kernel->info_.cache = hit ? CacheUse::kHit : CacheUse::kMiss;
    if (!hit && !programs.bytes.empty()) {
      StoreKernels(options.cache_dir, key, programs.bytes);
    }
  }
  return kernel;
}

absl::StatusOr<gpu::GraphFloat32> GpuKernel::Translate(
    TfLiteContext* context, const Partition& partition, bool allow_quantized) {
  const auto ops = tflite::BuildTfLiteArray(partition.ops);
  const auto inputs = tflite::BuildTfLiteArray(partition.inputs);
  const auto outputs = tflite::BuildTfLiteArray(partition.outputs);
  const TfLiteDelegateParams params{nullptr, ops.get(), inputs.get(),
                                    outputs.get()};
  gpu::GraphFloat32 graph;
  RETURN_IF_ERROR(gpu::BuildFinalModel(
      context, &params, &graph, allow_quantized ? &stand_ins_ : nullptr));

  for (const gpu::Value* value : graph.inputs()) {
    if (value->tensor.ref < 0) {
      return absl::InternalError(
          "the GPU graph reads a value that nothing makes");
    }
    inputs_.push_back(value->tensor.ref);
  }
  // The partition's outputs come first; any others are state or unused.
  for (const gpu::Value* value : graph.outputs()) {
    if (outputs_.size() == partition.outputs.size()) break;
    outputs_.push_back(value->tensor.ref);
  }
  for (int output : partition.outputs) {
    if (stand_ins_.contains(output)) output = stand_ins_[output];
    if (!absl::c_linear_search(outputs_, output)) {
      return absl::InternalError("the GPU graph lost one of its outputs");
    }
  }
  return graph;
}

absl::Status GpuKernel::Describe(const TfLiteContext& context,
                                 gpu::InferenceBuilder& builder) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    RETURN_IF_ERROR(
        builder.SetInputObjectDef(i, HostMemory(context.tensors[inputs_[i]])));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    RETURN_IF_ERROR(builder.SetOutputObjectDef(
        i, HostMemory(context.tensors[outputs_[i]])));
  }
  return absl::OkStatus();
}

std::vector<int> GpuKernel::Temporaries() const {
  std::vector<int> temporaries;
  for (const auto* indices : {&inputs_, &outputs_}) {
    for (const int index : *indices) {
      if (stand_ins_.contains(index)) temporaries.push_back(index);
    }
  }
  return temporaries;
}

absl::Status GpuKernel::Invoke(TfLiteContext* context) {
  const auto memory = [context](int index) {
    const TfLiteTensor& tensor = context->tensors[index];
    return gpu::MakeCpuMemory(absl::MakeSpan(tensor.data.raw, tensor.bytes));
  };
  RETURN_IF_ERROR(gpu::DequantizeInputs(context, inputs_, stand_ins_));
  RETURN_IF_ERROR(session_->Use([&](gpu::InferenceRunner& runner) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      RETURN_IF_ERROR(runner.SetInputObject(i, memory(inputs_[i])));
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      RETURN_IF_ERROR(runner.SetOutputObject(i, memory(outputs_[i])));
    }
    return runner.Run();
  }));
  return gpu::QuantizeOutputs(context, outputs_, stand_ins_);
}

}  // namespace forge
