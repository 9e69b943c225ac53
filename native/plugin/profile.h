// What the plugin knows about each board, from the files in targets/.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace forge {

enum class Backend { kCl, kGl };

inline std::string_view NameOf(Backend backend) {
  return backend == Backend::kCl ? "cl" : "gl";
}

struct Profile {
  std::string name;
  std::vector<std::string> device_tree;
  std::vector<std::string> kernel_drivers;
  // The order in which backend=auto tries them.
  std::vector<Backend> backends;
  // Tried before the usual names.
  std::vector<std::string> opencl_libraries;
  std::vector<std::string> egl_libraries;
  // The precision when the caller names none.
  bool fp16 = false;
};

// The first is "generic".
const std::vector<Profile>& AllProfiles();

// The profile that the device tree names; failing that, as in a container, the
// first whose kernel driver has a device; failing that, the generic one.
const Profile& DetectProfile();

}  // namespace forge
