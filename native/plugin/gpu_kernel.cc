#include "plugin/gpu_kernel.h"

#include "absl/algorithm/container.h"
#include "lowering/host_tensor.h"
#include "lowering/translate.h"
#include "plugin/kernel_cache.h"
#include "tensorflow/lite/context_util.h"

namespace forge {

// Changes with every input of the compile. The factory's compiler.py defines
// it.
extern const char kBuildId[];

namespace {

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

}  // namespace

absl::StatusOr<std::unique_ptr<GpuKernel>> GpuKernel::Build(
    const ModelView& model, const Partition& partition, const Options& options,
    const Device& device, bool fp16) {
  auto translated = Translate(model, partition, device.info().backend,
                              options.allow_quantized, fp16);
  if (!translated.ok()) return translated.status();
  fp16 &= !translated->needs_fp32;
  std::unique_ptr<GpuKernel> kernel(new GpuKernel({&device, fp16}));
  for (const gpu::Value* input : translated->graph.inputs()) {
    kernel->inputs_.push_back(PortOf(input->tensor.ref, *model.context()));
  }
  kernel->deliveries_ = translated->deliveries;
  for (const Delivery& part : kernel->deliveries_) {
    kernel->outputs_[part.tensor] = PortOf(part.tensor, *model.context());
  }

  const auto inference = fp16 ? options.inference : InFp32(options.inference);
  const bool caching = !options.cache_dir.empty();
  CacheKey key;
  Programs programs;
  if (caching) {
    key = KeyOf(model, partition, options, inference, device.info());
    programs.bytes = LoadKernels(options.cache_dir, key);
  }
  const bool found = !programs.bytes.empty();
  auto session = device.Build(std::move(translated->graph), inference,
                              caching ? &programs : nullptr);
  if (!session.ok()) return session.status();
  kernel->session_ = std::move(*session);

  // Some of a driver's limits show only when the work is dispatched.
  const bool hit = found && !programs.changed;
  if (!hit) RETURN_IF_ERROR(kernel->RunOnZeros());

  if (caching) {
    kernel->info_.cache = hit ? CacheUse::kHit : CacheUse::kMiss;
    if (!hit && !programs.bytes.empty()) {
      StoreKernels(options.cache_dir, key, programs.bytes);
    }
  }
  return kernel;
}

GpuKernel::Port GpuKernel::PortOf(int tensor, const TfLiteContext& context) {
  const Dims dims = DimsOf(context.tensors[tensor]);
  const bool direct = context.tensors[tensor].type == kTfLiteFloat32;
  return {tensor, dims, std::vector<float>(direct ? 0 : SizeOf(dims))};
}

absl::Status GpuKernel::RunOnZeros() {
  std::vector<std::vector<float>> zeros;
  std::vector<absl::Span<const float>> inputs;
  for (const Port& port : inputs_) {
    inputs.push_back(zeros.emplace_back(SizeOf(port.dims)));
  }
  return session_->Run(inputs, [](int, const float*) {});
}

bool GpuKernel::Fits(const TfLiteContext& context) const {
  return absl::c_all_of(inputs_, [&](const Port& port) {
    return DimsOf(context.tensors[port.tensor]) == port.dims;
  });
}

absl::Status GpuKernel::Invoke(TfLiteContext* context) {
  const auto floats = [context](Port& port) {
    return port.floats.empty() ? context->tensors[port.tensor].data.f
                               : port.floats.data();
  };
  std::vector<absl::Span<const float>> inputs;
  for (Port& port : inputs_) {
    if (!port.floats.empty())
      ReadFloats(context->tensors[port.tensor], port.floats);
    inputs.emplace_back(floats(port), SizeOf(port.dims));
  }
  RETURN_IF_ERROR(session_->Run(inputs, [&](int output, const float* values) {
    for (const Delivery& part : deliveries_) {
      if (part.buffer != output) continue;
      std::copy_n(values + part.offset, part.size,
                  floats(outputs_[part.tensor]) + part.start);
    }
  }));
  for (const auto& [tensor, port] : outputs_) {
    if (!port.floats.empty())
      WriteFloats(port.floats, context->tensors[tensor]);
  }
  return absl::OkStatus();
}

}  // namespace forge
