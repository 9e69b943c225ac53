#include "plugin/egl_display.h"

#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "plugin/driver_choice.h"
#include "plugin/gl_library.h"
#include "plugin/gl_thread.h"
#include "plugin/system.h"

namespace forge {
namespace {

constexpr const char* kEglLibraries[] = {
    "libEGL.so.1", "libEGL.so", "libmali.so.1", "libmali.so", "libMali.so"};

struct Platform {
  std::string name;
  std::function<absl::StatusOr<EGLDisplay>()> open;
};

Platform Missing(std::string name, std::string reason) {
  return {name, [reason] { return absl::UnavailableError(reason); }};
}

absl::StatusOr<EGLDisplay> OpenDisplay(EGLenum platform, void* native) {
  const auto get = reinterpret_cast<PFNEGLGETPLATFORMDISPLAYEXTPROC>(
      eglGetProcAddress("eglGetPlatformDisplayEXT"));
  if (!get) return absl::UnavailableError("has no eglGetPlatformDisplayEXT");
  return get(platform, native, nullptr);
}

// One gbm_device for each node, kept for as long as its display: for ever.
absl::StatusOr<void*> GbmDevice(const std::string& library,
                                const std::string& node) {
  static auto& devices = *new std::map<std::string, void*>;
  void*& device = devices[library + node];
  if (device) return device;
  // Arm's drivers bring their own GBM, and accept no other.
  void* create = dlsym(*OpenLibrary(library), "gbm_create_device");
  if (!create) {
    const auto gbm = OpenLibrary("libgbm.so.1");
    if (gbm.ok()) create = dlsym(*gbm, "gbm_create_device");
  }
  if (!create) return absl::NotFoundError("libgbm.so.1 is not installed");
  const int descriptor = open(node.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return absl::UnavailableError(std::strerror(errno));
  device = reinterpret_cast<void* (*)(int)>(create)(descriptor);
  if (device) return device;
  close(descriptor);
  return absl::UnavailableError("gbm_create_device failed");
}

void AddDevices(const char* extensions, std::vector<Platform>& platforms) {
  const auto query = reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(
      eglGetProcAddress("eglQueryDevicesEXT"));
  if (!query || !HasExtension(extensions, "EGL_EXT_platform_device")) {
    platforms.push_back(Missing("device platform", "not offered"));
    return;
  }
  EGLDeviceEXT devices[32];
  EGLint count = 0;
  if (!query(std::size(devices), devices, &count) || count == 0) {
    platforms.push_back(Missing("device platform", "has no device"));
    return;
  }
  for (EGLint i = 0; i < count; ++i) {
    platforms.push_back({absl::StrCat("device ", i), [device = devices[i]] {
                           return OpenDisplay(EGL_PLATFORM_DEVICE_EXT, device);
                         }});
  }
}

void AddGbm(const char* extensions, const std::string& library,
            std::vector<Platform>& platforms) {
  // A driver that predates platforms may still be built for GBM alone.
  const bool has_platforms = HasExtension(extensions, "EGL_EXT_platform_base");
  if (has_platforms && !HasExtension(extensions, "EGL_KHR_platform_gbm") &&
      !HasExtension(extensions, "EGL_MESA_platform_gbm")) {
    platforms.push_back(Missing("GBM", "not offered"));
    return;
  }
  auto nodes = SystemPaths("/dev/dri/renderD*");
  if (nodes.empty()) nodes = SystemPaths("/dev/dri/card*");
  if (nodes.empty()) platforms.push_back(Missing("GBM", "no node in /dev/dri"));
  for (const std::string& node : nodes) {
    const auto open = [=]() -> absl::StatusOr<EGLDisplay> {
      if (!has_platforms &&
          !dlsym(*OpenLibrary(library), "gbm_create_device")) {
        return absl::UnavailableError("not offered");
      }
      const auto device = GbmDevice(library, node);
      if (!device.ok()) return device.status();
      if (has_platforms) return OpenDisplay(EGL_PLATFORM_GBM_KHR, *device);
      return eglGetDisplay(reinterpret_cast<EGLNativeDisplayType>(*device));
    };
    platforms.push_back({"GBM on " + node, open});
  }
}

// The default display comes last: it follows DISPLAY, which may be stale or
// lead over SSH to another machine.
std::vector<Platform> PlatformsOf(const std::string& library) {
  const char* extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  std::vector<Platform> platforms;
  AddDevices(extensions, platforms);
  AddGbm(extensions, library, platforms);
  if (HasExtension(extensions, "EGL_MESA_platform_surfaceless")) {
    platforms.push_back(
        {"surfaceless",
         [] { return OpenDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr); }});
  } else {
    platforms.push_back(Missing("surfaceless", "not offered"));
  }
  platforms.push_back(
      {"default display", [] { return eglGetDisplay(EGL_DEFAULT_DISPLAY); }});
  return platforms;
}

absl::Status ReadRenderer(DeviceInfo& info) {
  const auto text = [](GLenum name) {
    const auto* value = reinterpret_cast<const char*>(glGetString(name));
    return std::string(value ? value : "");
  };
  info.name = text(GL_RENDERER);
  info.driver = absl::StrCat(text(GL_VENDOR), " (", text(GL_VERSION), ")");
  info.software = IsSoftwareRenderer(info.name);
  GLint major = 0, minor = 0;
  glGetIntegerv(GL_MAJOR_VERSION, &major);
  glGetIntegerv(GL_MINOR_VERSION, &minor);
  if (std::pair(major, minor) >= std::pair(3, 1)) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(info.name, " has ", text(GL_VERSION),
                   ", and compute shaders need OpenGL ES 3.1"));
}

absl::Status Probe(const Platform& platform, GlChoice& found) {
  const auto display = platform.open();
  if (!display.ok()) return display.status();
  if (*display == EGL_NO_DISPLAY) return EglFailure("getting the display");
  if (!eglInitialize(*display, nullptr, nullptr)) {
    return EglFailure("eglInitialize");
  }
  found.display = *display;
  const auto thread = GlThread::Start(*display);
  if (!thread.ok()) return thread.status();
  return (*thread)->Run([&] { return ReadRenderer(found.info); });
}

}  // namespace

std::optional<GlChoice> BindGl(const Profile& profile, bool allow_software,
                               Attempts& attempts) {
  std::vector<std::string> names = profile.egl_libraries;
  for (const char* name : kEglLibraries) {
    if (!absl::c_linear_search(names, name)) names.push_back(name);
  }
  DriverChoice<GlChoice> choice(allow_software, attempts);
  std::vector<void*> seen;
  for (const std::string& name : names) {
    if (choice.settled()) break;
    if (const auto status = BindGlLibrary(name); !status.ok()) {
      attempts.push_back({name, std::string(status.message())});
      continue;
    }
    if (absl::c_linear_search(seen, *OpenLibrary(name))) continue;
    seen.push_back(*OpenLibrary(name));
    for (const Platform& platform : PlatformsOf(name)) {
      GlChoice found{{Backend::kGl}, EGL_NO_DISPLAY, name};
      found.info.route = absl::StrCat(name, ", ", platform.name);
      if (const auto status = Probe(platform, found); status.ok()) {
        choice.Offer(found);
      } else {
        attempts.push_back({found.info.route, std::string(status.message())});
      }
      if (choice.settled()) break;
    }
  }
  if (!choice.best() || !BindGlLibrary(choice.best()->library).ok()) {
    return std::nullopt;
  }
  return choice.best();
}

}  // namespace forge
