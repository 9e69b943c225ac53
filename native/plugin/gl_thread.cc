#include "plugin/gl_thread.h"

#include <EGL/eglext.h>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "plugin/no_throw.h"
#include "tensorflow/lite/delegates/gpu/common/status.h"

namespace forge {

absl::Status EglFailure(std::string_view call) {
  // In the order of their values, from EGL_SUCCESS.
  static constexpr const char* kNames[] = {
      "SUCCESS",       "NOT_INITIALIZED",     "BAD_ACCESS",
      "BAD_ALLOC",     "BAD_ATTRIBUTE",       "BAD_CONFIG",
      "BAD_CONTEXT",   "BAD_CURRENT_SURFACE", "BAD_DISPLAY",
      "BAD_MATCH",     "BAD_NATIVE_PIXMAP",   "BAD_NATIVE_WINDOW",
      "BAD_PARAMETER", "BAD_SURFACE",         "CONTEXT_LOST"};
  const size_t index = eglGetError() - EGL_SUCCESS;
  const bool named = index > 0 && index < std::size(kNames);
  return absl::UnavailableError(absl::StrCat(
      call, " failed", named ? " with EGL_" : "", named ? kNames[index] : ""));
}

bool HasExtension(const char* list, std::string_view name) {
  const std::vector<std::string_view> names =
      absl::StrSplit(list ? list : "", ' ');
  return absl::c_linear_search(names, name);
}

GlThread::GlThread(EGLDisplay display)
    : display_(display), thread_([this] { Serve(); }) {}

absl::StatusOr<std::unique_ptr<GlThread>> GlThread::Start(EGLDisplay display) {
  std::unique_ptr<GlThread> thread(new GlThread(display));
  RETURN_IF_ERROR(thread->Run([&] { return thread->CreateContext(); }));
  return thread;
}

GlThread::~GlThread() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

absl::Status GlThread::Run(Job job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  changed_.notify_all();
  changed_.wait(lock, [this] { return job_ == nullptr; });
  return result_;
}

void GlThread::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return job_ || stopping_; });
    if (stopping_) break;
    result_ = NoThrow(*job_);
    job_ = nullptr;
    changed_.notify_all();
  }
  DestroyContext();
}

absl::Status GlThread::CreateContext() {
  if (!eglBindAPI(EGL_OPENGL_ES_API)) return EglFailure("eglBindAPI");
  // GBM displays have no pbuffers, and old drivers need one.
  const char* extensions = eglQueryString(display_, EGL_EXTENSIONS);
  const bool needs_surface =
      !HasExtension(extensions, "EGL_KHR_surfaceless_context");
  const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT,
                           EGL_SURFACE_TYPE,
                           needs_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE};
  EGLConfig config = EGL_NO_CONFIG_KHR;
  EGLint count = 0;
  eglChooseConfig(display_, wanted, &config, 1, &count);
  if (count == 0 && (needs_surface ||
                     !HasExtension(extensions, "EGL_KHR_no_config_context"))) {
    return absl::UnavailableError("has no OpenGL ES 3 configuration");
  }

  const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
  context_ = eglCreateContext(display_, config, EGL_NO_CONTEXT, version);
  if (context_ == EGL_NO_CONTEXT) return EglFailure("eglCreateContext");
  if (needs_surface) {
    const EGLint size[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    surface_ = eglCreatePbufferSurface(display_, config, size);
    if (!surface_) return EglFailure("eglCreatePbufferSurface");
  }
  if (!eglMakeCurrent(display_, surface_, surface_, context_)) {
    return EglFailure("eglMakeCurrent");
  }
  return absl::OkStatus();
}

void GlThread::DestroyContext() {
  if (context_ != EGL_NO_CONTEXT) {
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display_, context_);
  }
  if (surface_ != EGL_NO_SURFACE) eglDestroySurface(display_, surface_);
  eglReleaseThread();
}

}  // namespace forge
