#include "plugin/profile.h"

#include "absl/algorithm/container.h"
#include "plugin/system.h"

namespace forge {
namespace {

// A driver's folder links to each device that it runs, which links back.
bool HasDevice(const std::string& driver) {
  return !SystemPaths("/sys/bus/platform/drivers/" + driver + "/*/driver")
              .empty();
}

}  // namespace

const std::vector<Profile>& AllProfiles() {
  static const auto* profiles = new std::vector<Profile>{
      {"generic", {}, {}, {Backend::kCl, Backend::kGl}, {}, {}},
#include "profiles.inc"
  };
  return *profiles;
}

const Profile& DetectProfile() {
  for (const std::string& name : DeviceTreeNames()) {
    for (const Profile& profile : AllProfiles()) {
      if (absl::c_linear_search(profile.device_tree, name)) return profile;
    }
  }
  for (const Profile& profile : AllProfiles()) {
    if (absl::c_any_of(profile.kernel_drivers, HasDevice)) return profile;
  }
  return AllProfiles().front();
}

}  // namespace forge
