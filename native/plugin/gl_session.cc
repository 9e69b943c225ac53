#include "plugin/gl_session.h"

#include <optional>

#include "plugin/gl_program_store.h"
#include "plugin/gl_runtime.h"
#include "tensorflow/lite/delegates/gpu/common/util.h"
#include "tensorflow/lite/delegates/gpu/gl/compiler.h"
#include "tensorflow/lite/delegates/gpu/gl/egl_environment.h"
#include "tensorflow/lite/delegates/gpu/gl/gl_errors.h"
#include "tensorflow/lite/delegates/gpu/gl/kernels/registry.h"
#include "tensorflow/lite/delegates/gpu/gl/workgroups/default_calculator.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;
namespace gl = gpu::gl;

// Along each axis of a dispatch.
constexpr uint32_t kMostGroups = 65535;

uint64_t VolumeOf(const gpu::uint3& size) {
  return uint64_t{size.x} * size.y * size.z;
}

// On a GPU that it has no table for, upstream starts groups of 1024 threads,
// of which a small tensor leaves most idle.
class FittingGroups : public gl::WorkgroupsCalculator {
 public:
  using WorkgroupsCalculator::WorkgroupsCalculator;

  gpu::uint3 CalculateInternal(const gl::ShaderCode& code) const final {
    // Each size of group is another shader to compile, so one size serves
    // wherever its idle threads are few.
    const gpu::uint3 usual(8, 8, 2);
    const gpu::uint3 groups = gpu::DivideRoundUp(code.workload, usual);
    const uint64_t started = VolumeOf(groups) * VolumeOf(usual);
    if (started <= 4096 + VolumeOf(code.workload) * 5 / 4 &&
        std::max({groups.x, groups.y, groups.z}) < kMostGroups) {
      return usual;
    }
    gpu::uint3 group(1, 1, 1);
    uint32_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) {
      while (threads < 128 &&
             group[axis] < std::min(code.workload[axis], 64u)) {
        group[axis] *= 2;
        threads *= 2;
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (code.workload[axis] / group[axis] >= kMostGroups) return {8, 8, 8};
    }
    return group;
  }
};

// All that lives in the context, and so only on its thread.
class Pipeline {
 public:
  absl::Status Build(const gpu::GraphFloat32& graph,
                     const gpu::InferenceOptions& options) {
    // Upstream adopts the context that is current, which is our own.
    RETURN_IF_ERROR(gl::EglEnvironment::NewEglEnvironment(&environment_));
    const gpu::GpuInfo& info = environment_->gpu_info();
    RETURN_IF_ERROR(AddArrays(graph.inputs(), GL_STREAM_DRAW, inputs_));
    RETURN_IF_ERROR(AddArrays(graph.outputs(), GL_STREAM_READ, outputs_));
    queue_ = gl::NewCommandQueue(info);
    RETURN_IF_ERROR(Compile(graph, options, info));
    return runtime_.Finish();
  }

  absl::Status Run(Session::Inputs inputs, Session::Receive receive) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      glBindBuffer(GL_SHADER_STORAGE_BUFFER, inputs_[i]->id());
      glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0,
                      inputs[i].size() * sizeof(float), inputs[i].data());
    }
    RETURN_IF_ERROR(runtime_.Dispatch(*queue_));
    // Mapping the first output waits for the GPU.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      RETURN_IF_ERROR(outputs_[i]->MappedRead<float>([&](auto values) {
        receive(i, values.data());
        return absl::OkStatus();
      }));
    }
    return gl::GetOpenGlErrors();
  }

 private:
  absl::Status AddArrays(const std::vector<gpu::Value*>& values, GLenum usage,
                         std::vector<const gl::GlBuffer*>& list) {
    for (const gpu::Value* value : values) {
      const size_t bytes =
          value->tensor.shape.DimensionsProduct() * sizeof(float);
      const auto buffer = runtime_.Reserve(value->id, bytes, usage);
      if (!buffer.ok()) return buffer.status();
      list.push_back(*buffer);
    }
    return absl::OkStatus();
  }

  absl::Status Compile(const gpu::GraphFloat32& graph,
                       const gpu::InferenceOptions& options,
                       const gpu::GpuInfo& info) {
    using Priority = gpu::InferencePriority;
    // inline_parameters stays off: it rounds a float to nine decimal places.
    gl::CompilationOptions how;
    how.allow_precision_loss =
        GetPosition(options, Priority::MAX_PRECISION) > 1;
    // GlRuntime and our shaders work with buffers only.
    how.preferred_obj_type = how.ref_obj_type = gl::ObjectType::BUFFER;
    const auto kernels = gl::NewNodeShaderRegistry();
    const auto groups = info.IsMali() ? gl::NewDefaultWorkgroupsCalculator(info)
                                      : std::make_unique<FittingGroups>(info);
    return gl::NewCompiler(kernels.get(), &info, how)
        ->Compile(graph, {}, [&](const gl::ShaderCode& code) {
          return runtime_.Add(code, groups->Calculate(code));
        });
  }

  std::unique_ptr<gl::EglEnvironment> environment_;
  GlRuntime runtime_;
  std::vector<const gl::GlBuffer*> inputs_, outputs_;
  std::unique_ptr<gl::CommandQueue> queue_;
};

struct GlSession : Session {
  ~GlSession() override {
    const auto release = [this] {
      pipeline.reset();
      return absl::OkStatus();
    };
    thread->Run(release).IgnoreError();
  }

  absl::Status Run(Inputs inputs, Receive receive) override {
    return thread->Run([&] { return pipeline->Run(inputs, receive); });
  }

  std::unique_ptr<GlThread> thread;
  std::optional<Pipeline> pipeline;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> BuildGlSession(
    std::unique_ptr<GlThread> thread, const gpu::GraphFloat32& graph,
    const gpu::InferenceOptions& options, Programs* programs) {
  auto session = std::make_unique<GlSession>();
  session->thread = std::move(thread);
  RETURN_IF_ERROR(session->thread->Run([&] {
    std::optional<GlProgramStore> store;
    if (programs) store.emplace(programs->bytes);
    RETURN_IF_ERROR(session->pipeline.emplace().Build(graph, options));
    if (store && store->changed()) *programs = {store->Serialize(), true};
    return absl::OkStatus();
  }));
  return session;
}

}  // namespace forge
