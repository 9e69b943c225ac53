// The OpenCL back end.
#include <mutex>

#include "plugin/cl_library.h"
#include "plugin/cl_session.h"
#include "plugin/device.h"
#include "plugin/driver_choice.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;

class ClDevice : public Device {
 public:
  explicit ClDevice(const ClChoice& choice)
      : Device(choice.info), id_(choice.device) {}

  absl::StatusOr<std::unique_ptr<Session>> Build(
      gpu::GraphFloat32 graph, const gpu::InferenceOptions& options,
      Programs* programs) const override {
    cl_platform_id platform;
    RETURN_IF_ERROR(gpu::cl::GetDeviceInfo(id_, CL_DEVICE_PLATFORM, &platform));
    gpu::cl::CLDevice device(id_, platform);
    std::shared_ptr<const gpu::cl::CLContext> context;
    RETURN_IF_ERROR(ShareContext(device, context));
    return BuildClSession(std::move(device), context, std::move(graph), options,
                          programs);
  }

 private:
  // A context takes long to make and much memory, so live sessions share one.
  absl::Status ShareContext(
      const gpu::cl::CLDevice& device,
      std::shared_ptr<const gpu::cl::CLContext>& shared) const {
    std::lock_guard lock(mutex_);
    if ((shared = context_.lock())) return absl::OkStatus();
    auto made = std::make_shared<gpu::cl::CLContext>();
    RETURN_IF_ERROR(CreateCLContext(device, made.get()));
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
