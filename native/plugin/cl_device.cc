// The OpenCL back end.
#include <mutex>

#include "plugin/cl_library.h"
#include "plugin/device.h"
#include "plugin/driver_choice.h"
#include "tensorflow/lite/delegates/gpu/cl/api.h"
#include "tensorflow/lite/delegates/gpu/cl/cl_context.h"
#include "tensorflow/lite/delegates/gpu/cl/compiled_program_cache_generated.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;

// OpenCL may be called from any thread, so a session only owns its objects.
struct ClSession : Session {
  absl::Status Use(Job job) override { return job(*runner); }

  std::shared_ptr<const gpu::cl::CLContext> context;
  // The environment reads these bytes for as long as it lives.
  std::string cached;
  std::unique_ptr<gpu::cl::InferenceEnvironment> environment;
  std::unique_ptr<gpu::InferenceRunner> runner;
};

absl::Span<const uint8_t> BytesOf(const std::string& text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

size_t CountPrograms(absl::Span<const uint8_t> bytes) {
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (bytes.empty() || !gpu::cl::data::VerifyCompiledCacheBuffer(verifier)) {
    return 0;
  }
  return gpu::cl::data::GetCompiledCache(bytes.data())->programs()->size();
}

class ClDevice : public Device {
 public:
  explicit ClDevice(const ClChoice& choice)
      : Device(choice.info), id_(choice.device) {}

  absl::StatusOr<std::unique_ptr<Session>> Build(
      gpu::GraphFloat32 graph, const gpu::InferenceOptions& options,
      Describe describe, Programs* programs) const override {
    auto session = std::make_unique<ClSession>();
    if (programs) session->cached = programs->bytes;
    RETURN_IF_ERROR(ShareContext(session->context));
    gpu::cl::InferenceEnvironmentOptions environment;
    environment.context = session->context->context();
    environment.device = id_;
    environment.serialized_binary_cache = BytesOf(session->cached);
    RETURN_IF_ERROR(gpu::cl::NewInferenceEnvironment(
        environment, &session->environment, nullptr));

    std::unique_ptr<gpu::InferenceBuilder> builder;
    RETURN_IF_ERROR(session->environment->NewInferenceBuilder(
        gpu::cl::InferenceOptions{options}, std::move(graph), &builder));
    RETURN_IF_ERROR(describe(*builder));
    RETURN_IF_ERROR(builder->Build(&session->runner));

    if (programs) {
      const auto built = session->environment->GetSerializedBinaryCache();
      programs->changed =
          CountPrograms(built) > CountPrograms(BytesOf(session->cached));
      programs->bytes.assign(built.begin(), built.end());
    }
    return session;
  }

 private:
  // A context takes long to make and much memory, so live sessions share one.
  absl::Status ShareContext(
      std::shared_ptr<const gpu::cl::CLContext>& shared) const {
    std::lock_guard lock(mutex_);
    if ((shared = context_.lock())) return absl::OkStatus();
    cl_platform_id platform;
    RETURN_IF_ERROR(gpu::cl::GetDeviceInfo(id_, CL_DEVICE_PLATFORM, &platform));
    auto made = std::make_shared<gpu::cl::CLContext>();
    RETURN_IF_ERROR(
        CreateCLContext(gpu::cl::CLDevice(id_, platform), made.get()));
    context_ = shared = made;
    return absl::OkStatus();
  }

  const cl_device_id id_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const gpu::cl::CLContext> context_;
};

}  // namespace

const Device* FindClDevice(const Profile& profile, bool allow_software,
                           Attempts& attempts) {
  static const Device* bound = nullptr;
  if (!bound) {
    const auto choice = BindOpenCl(profile, allow_software, attempts);
    if (!choice) return nullptr;
    bound = new ClDevice(*choice);
  }
  return Acceptable(bound->info(), allow_software, attempts) ? bound : nullptr;
}

}  // namespace forge
