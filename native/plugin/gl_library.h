// Defines the EGL and OpenGL ES functions, as calls into a library that is
// opened at run time. So the plugin loads where there is no such library.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace forge {

// Sends all later calls to the EGL library `name` and its GLES companion. No
// other thread may be making such a call.
absl::Status BindGlLibrary(const std::string& name);

}  // namespace forge
