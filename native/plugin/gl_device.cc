// The OpenGL ES back end.
#include "plugin/device.h"
#include "plugin/driver_choice.h"
#include "plugin/egl_display.h"
#include "plugin/gl_session.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;

class GlDevice : public Device {
 public:
  explicit GlDevice(const GlChoice& choice)
      : Device(choice.info), display_(choice.display) {}

  absl::StatusOr<std::unique_ptr<Session>> Build(
      gpu::GraphFloat32 graph, const gpu::InferenceOptions& options,
      Programs* programs) const override {
    // The application may have terminated the display since we found it.
    if (!eglInitialize(display_, nullptr, nullptr)) {
      return EglFailure("eglInitialize");
    }
    auto thread = GlThread::Start(display_);
    if (!thread.ok()) return thread.status();
    return BuildGlSession(std::move(*thread), graph, options, programs);
  }

 private:
  const EGLDisplay display_;
};

}  // namespace

const Device* FindGlDevice(const Profile& profile, bool allow_software,
                           Attempts& attempts) {
  static const Device* bound = nullptr;
  if (!bound) {
    const auto choice = BindGl(profile, allow_software, attempts);
    if (!choice) return nullptr;
    bound = new GlDevice(*choice);
  }
  return Acceptable(bound->info(), allow_software, attempts) ? bound : nullptr;
}

}  // namespace forge
