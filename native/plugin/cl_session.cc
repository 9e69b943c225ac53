#include "plugin/cl_session.h"

#include <deque>

#include "absl/cleanup/cleanup.h"
#include "plugin/cl_program_store.h"
#include "tensorflow/lite/delegates/gpu/cl/inference_context.h"
#include "tensorflow/lite/delegates/gpu/cl/util.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;
namespace cl = gpu::cl;

absl::Status Check(cl_int error) {
  return error == CL_SUCCESS
             ? absl::OkStatus()
             : absl::InternalError("OpenCL: " + cl::CLErrorCodeToString(error));
}

// The meanings that upstream's delegate gives to the options.
gpu::CreateGpuModelInfo ModelInfo(const cl::Environment& environment,
                                  const gpu::InferenceOptions& options) {
  using Priority = gpu::InferencePriority;
  using Precision = gpu::CalculationsPrecision;
  using Hints = gpu::ModelHints;
  const gpu::GpuInfo& device = environment.device().GetInfo();
  gpu::CreateGpuModelInfo info;
  const int rank = GetPosition(options, Priority::MAX_PRECISION);
  info.precision = rank == 1 || !device.SupportsFP16() ? Precision::F32
                   : rank == 2                         ? Precision::F32_F16
                                                       : Precision::F16;
  const bool frugal = GetPosition(options, Priority::MIN_MEMORY_USAGE) <
                      GetPosition(options, Priority::MIN_LATENCY);
  info.storage_type =
      frugal ? cl::GetStorageTypeWithMinimalMemoryConsumption(device)
             : cl::GetFastestStorageType(device);
  if (!environment.IsSupported(info.storage_type)) {
    info.storage_type = gpu::TensorStorageType::BUFFER;
  }
  if (frugal) {
    info.hints.Add(Hints::kNoWinogradOptimizations);
    info.hints.Add(Hints::kReuseConvWeights);
  }
  info.hints.Add(options.usage == gpu::InferenceUsage::SUSTAINED_SPEED
                     ? Hints::kAllowSpecialKernels
                     : Hints::kReduceKernelsCount);
  return info;
}

// An input or output, in memory that a board's CPU and GPU share.
struct Array {
  cl::CLMemory memory;
  size_t bytes;
  cl::Tensor tensor;
};

// OpenCL may be called from any thread, so a session only owns its objects.
class ClSession : public Session {
 public:
  explicit ClSession(std::shared_ptr<const cl::CLContext> context)
      : context_(std::move(context)) {}

  ~ClSession() override {
    // The last output may still be on its way back to the driver.
    if (const auto queue = environment_.queue()->queue()) cl::clFinish(queue);
  }

  absl::Status Build(cl::CLDevice device, gpu::GraphFloat32 graph,
                     const gpu::InferenceOptions& options, Programs* programs) {
    RETURN_IF_ERROR(Connect(std::move(device)));
    auto info = ModelInfo(environment_, options);
    RETURN_IF_ERROR(AddArrays(graph.inputs(), CL_MEM_READ_ONLY, info, inputs_));
    RETURN_IF_ERROR(
        AddArrays(graph.outputs(), CL_MEM_WRITE_ONLY, info, outputs_));
    RETURN_IF_ERROR(RunGraphTransformsForGpuModel(&graph));
    gpu::GpuModel model;
    RETURN_IF_ERROR(
        GraphToGpuModel(graph, info, environment_.device().GetInfo(), &model));
    ClProgramStore store(environment_, model, programs ? programs->bytes : "");
    if (options.usage == gpu::InferenceUsage::FAST_SINGLE_ANSWER ||
        store.has_work_groups()) {
      info.hints.Add(gpu::ModelHints::kFastTuning);
    }
    RETURN_IF_ERROR(inference_.InitFromGpuModel(info, &model, &environment_));
    store.RestoreWorkGroups();
    if (programs && store.changed()) *programs = {store.Serialize(), true};
    return absl::OkStatus();
  }

  absl::Status Run(Inputs inputs, Receive receive) override {
    const cl_command_queue queue = environment_.queue()->queue();
    // Until the queue has drained, the driver may still read the inputs.
    absl::Cleanup drain = [queue] { cl::clFinish(queue); };
    for (size_t i = 0; i < inputs.size(); ++i) {
      RETURN_IF_ERROR(environment_.queue()->EnqueueWriteBuffer(
          inputs_[i].memory.memory(), inputs[i].size() * sizeof(float),
          inputs[i].data(), /*async=*/true));
    }
    RETURN_IF_ERROR(inference_.AddToQueue(environment_.queue()));
    // Mapping the first output waits for the GPU.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const cl_mem memory = outputs_[i].memory.memory();
      cl_int error;
      void* values = cl::clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ,
                                            0, outputs_[i].bytes, 0, nullptr,
                                            nullptr, &error);
      RETURN_IF_ERROR(Check(error));
      receive(i, static_cast<const float*>(values));
      RETURN_IF_ERROR(Check(cl::clEnqueueUnmapMemObject(queue, memory, values,
                                                        0, nullptr, nullptr)));
    }
    std::move(drain).Cancel();
    return absl::OkStatus();
  }

 private:
  absl::Status Connect(cl::CLDevice device) {
    cl::CLContext context(context_->context(), /*has_ownership=*/false, device);
    cl::CLCommandQueue queue;
    RETURN_IF_ERROR(CreateCLCommandQueue(device, context, &queue));
    cl::ProfilingCommandQueue tuning;
    RETURN_IF_ERROR(CreateProfilingCommandQueue(device, context, &tuning));
    environment_ = cl::Environment(std::move(device), std::move(context),
                                   std::move(queue), std::move(tuning));
    return environment_.Init();
  }

  // Upstream stores every float tensor at the graph's precision. An array must
  // keep 32 bits, so it goes as integers, which our shaders reinterpret.
  absl::Status AddArrays(const std::vector<gpu::Value*>& values,
                         cl_mem_flags access, gpu::CreateGpuModelInfo& info,
                         std::deque<Array>& arrays) {
    for (gpu::Value* value : values) {
      value->tensor.type = gpu::DataType::INT32;
      gpu::TensorDescriptor descriptor(
          value->tensor.type, gpu::TensorStorageType::BUFFER, gpu::Layout::HWC);
      descriptor.SetBHWCShape(value->tensor.shape);
      Array& array = arrays.emplace_back();
      array.bytes = value->tensor.shape.DimensionsProduct() * sizeof(float);
      cl_int error;
      const cl_mem memory = cl::clCreateBuffer(context_->context(),
                                               access | CL_MEM_ALLOC_HOST_PTR,
                                               array.bytes, nullptr, &error);
      RETURN_IF_ERROR(Check(error));
      array.memory = cl::CLMemory(memory, /*has_ownership=*/true);
      RETURN_IF_ERROR(CreateTensorShared(environment_.context(), memory,
                                         descriptor, &array.tensor));
      info.external_immutable_tensors[value->id] = &array.tensor;
    }
    return absl::OkStatus();
  }

  const std::shared_ptr<const cl::CLContext> context_;
  cl::Environment environment_;
  std::deque<Array> inputs_, outputs_;
  cl::InferenceContext inference_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> BuildClSession(
    cl::CLDevice device, std::shared_ptr<const cl::CLContext> context,
    gpu::GraphFloat32 graph, const gpu::InferenceOptions& options,
    Programs* programs) {
  auto session = std::make_unique<ClSession>(std::move(context));
  RETURN_IF_ERROR(
      session->Build(std::move(device), std::move(graph), options, programs));
  return session;
}

}  // namespace forge
