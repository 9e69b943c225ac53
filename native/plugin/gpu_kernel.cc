#include "plugin/gpu_kernel.h"

#include "absl/algorithm/container.h"
#include "lowering/host_tensor.h"
#include "lowering/translate.h"
#include "plugin/kernel_cache.h"
#include "tensorflow/lite/context_util.h"

namespace forge {

// Changes with every input of the compile; see build_id.cc.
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

gpu::ObjectDef HostFloats() {
  gpu::ObjectDef definition;
  definition.data_type = gpu::DataType::FLOAT32;
  definition.data_layout = gpu::DataLayout::BHWC;
  definition.object_type = gpu::ObjectType::CPU_MEMORY;
  definition.user_provided = true;
  return definition;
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
  kernel->inputs_ = PortsOf(translated->graph.inputs(), *model.context());
  kernel->outputs_ = PortsOf(translated->graph.outputs(), *model.context());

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
      std::move(translated->graph), inference,
      [&](auto& builder) { return kernel->Describe(builder); },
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

std::vector<GpuKernel::Port> GpuKernel::PortsOf(
    const std::vector<gpu::Value*>& values, const TfLiteContext& context) {
  std::vector<Port> ports;
  for (int position = 0; position < static_cast<int>(values.size());
       ++position) {
    const auto& value = values[position]->tensor;
    if (value.ref < 0) continue;  // A result that nothing reads.
    const TfLiteTensor& tensor = context.tensors[value.ref];
    const Dims dims = DimsOf(tensor);
    const bool direct = tensor.type == kTfLiteFloat32;
    ports.push_back({position, static_cast<int>(value.ref), dims,
                     std::vector<float>(direct ? 0 : SizeOf(dims))});
  }
  return ports;
}

absl::Status GpuKernel::Describe(gpu::InferenceBuilder& builder) const {
  for (const Port& port : inputs_) {
    RETURN_IF_ERROR(builder.SetInputObjectDef(port.position, HostFloats()));
  }
  // OpenGL ES wants memory for every output, even one that nothing reads.
  auto outputs = builder.outputs();
  for (auto& output : outputs) output.object_def.user_provided = false;
  for (const Port& port : outputs_)
    outputs[port.position].object_def = HostFloats();
  for (size_t i = 0; i < outputs.size(); ++i) {
    RETURN_IF_ERROR(builder.SetOutputObjectDef(i, outputs[i].object_def));
  }
  return absl::OkStatus();
}

absl::Status GpuKernel::Run(absl::FunctionRef<float*(Port&)> memory) {
  const auto object = [&](Port& port) {
    return gpu::MakeCpuMemory(absl::MakeSpan(memory(port), SizeOf(port.dims)));
  };
  return session_->Use([&](gpu::InferenceRunner& runner) {
    for (Port& port : inputs_) {
      RETURN_IF_ERROR(runner.SetInputObject(port.position, object(port)));
    }
    for (Port& port : outputs_) {
      RETURN_IF_ERROR(runner.SetOutputObject(port.position, object(port)));
    }
    return runner.Run();
  });
}

absl::Status GpuKernel::RunOnZeros() {
  std::vector<std::vector<float>> scratch;
  return Run([&](Port& port) {
    return scratch.emplace_back(SizeOf(port.dims)).data();
  });
}

bool GpuKernel::Fits(const TfLiteContext& context) const {
  return absl::c_all_of(inputs_, [&](const Port& port) {
    return DimsOf(context.tensors[port.tensor]) == port.dims;
  });
}

absl::Status GpuKernel::Invoke(TfLiteContext* context) {
  for (Port& port : inputs_) {
    if (port.floats.empty()) continue;
    ReadFloats(context->tensors[port.tensor], port.floats);
  }
  RETURN_IF_ERROR(Run([context](Port& port) {
    return port.floats.empty() ? context->tensors[port.tensor].data.f
                               : port.floats.data();
  }));
  for (const Port& port : outputs_) {
    if (port.floats.empty()) continue;
    WriteFloats(port.floats, context->tensors[port.tensor]);
  }
  return absl::OkStatus();
}

}  // namespace forge
