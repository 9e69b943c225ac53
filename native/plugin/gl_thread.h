// A thread with an OpenGL ES context of its own.
//
// A context belongs to one thread at a time, and making it current displaces
// the caller's, which EGL cannot even put back if that one came from GLX. With
// all GL work here, callers may be on any thread and keep their own context.
#pragma once

#include <EGL/egl.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace forge {

class GlThread {
 public:
  using Job = absl::FunctionRef<absl::Status()>;

  static absl::StatusOr<std::unique_ptr<GlThread>> Start(EGLDisplay display);
  ~GlThread();

  // Runs `job` with the context current, and waits for it. One caller at a
  // time.
  absl::Status Run(Job job);

 private:
  explicit GlThread(EGLDisplay display);
  absl::Status CreateContext();
  void DestroyContext();
  void Serve();

  const EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;
  EGLSurface surface_ = EGL_NO_SURFACE;

  std::mutex mutex_;
  std::condition_variable changed_;
  const Job* job_ = nullptr;
  absl::Status result_;
  bool stopping_ = false;
  std::thread thread_;
};

// "`call` failed with EGL_...", for the calling thread's last EGL error.
absl::Status EglFailure(std::string_view call);

// Whether a space-separated list, which may be null, holds `name`.
bool HasExtension(const char* list, std::string_view name);

}  // namespace forge
