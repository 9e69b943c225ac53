// Finds an EGL display that can run compute shaders, with or without a screen.
#pragma once

#include <EGL/egl.h>

#include <optional>

#include "plugin/device.h"

namespace forge {

struct GlChoice {
  DeviceInfo info;
  EGLDisplay display;
  std::string library;
};

// Also binds the library that it came from. Displays are never terminated: EGL
// does not count references, and the application may hold the same one.
std::optional<GlChoice> BindGl(const Profile& profile, bool allow_software,
                               Attempts& attempts);

}  // namespace forge
