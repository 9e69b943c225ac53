// The OpenGL ES back end.
#include "plugin/device.h"
#include "plugin/driver_choice.h"
#include "plugin/egl_display.h"
#include "plugin/gl_program_store.h"
#include "plugin/gl_thread.h"
#include "tensorflow/lite/delegates/gpu/gl/api2.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;

class GlSession : public Session {
 public:
  explicit GlSession(std::unique_ptr<GlThread> thread)
      : thread_(std::move(thread)) {}

  ~GlSession() override {
    const auto release = [this] {
      runner_.reset();
      environment_.reset();
      return absl::OkStatus();
    };
    thread_->Run(release).IgnoreError();
  }

  absl::Status Build(gpu::GraphFloat32 graph,
                     const gpu::InferenceOptions& options,
                     Device::Describe describe, Programs* programs) {
    return thread_->Run([&] {
      std::optional<GlProgramStore> store;
      if (programs) store.emplace(programs->bytes);
      // Upstream adopts the context that is current, which is our own.
      RETURN_IF_ERROR(
          gpu::gl::NewInferenceEnvironment({}, &environment_, nullptr));
      std::unique_ptr<gpu::InferenceBuilder> builder;
      RETURN_IF_ERROR(environment_->NewInferenceBuilder(
          std::move(graph), gpu::gl::InferenceOptions{options}, &builder));
      RETURN_IF_ERROR(describe(*builder));
      RETURN_IF_ERROR(builder->Build(&runner_));
      if (store) *programs = {store->Serialize(), store->changed()};
      return absl::OkStatus();
    });
  }

  absl::Status Use(Job job) override {
    return thread_->Run([&] { return job(*runner_); });
  }

 private:
  const std::unique_ptr<GlThread> thread_;
  std::unique_ptr<gpu::gl::InferenceEnvironment> environment_;
  std::unique_ptr<gpu::InferenceRunner> runner_;
};

class GlDevice : public Device {
 public:
  explicit GlDevice(const GlChoice& choice)
      : Device(choice.info), display_(choice.display) {}

  absl::StatusOr<std::unique_ptr<Session>> Build(
      gpu::GraphFloat32 graph, const gpu::InferenceOptions& options,
      Describe describe, Programs* programs) const override {
    // The application may have terminated the display since we found it.
    if (!eglInitialize(display_, nullptr, nullptr)) {
      return EglFailure("eglInitialize");
    }
    auto thread = GlThread::Start(display_);
    if (!thread.ok()) return thread.status();
    auto session = std::make_unique<GlSession>(std::move(*thread));
    RETURN_IF_ERROR(
        session->Build(std::move(graph), options, describe, programs));
    return session;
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
