// Finds an OpenCL device, and points upstream's OpenCL calls at its driver.
#pragma once

#include <optional>

#include "plugin/device.h"

namespace forge {

struct ClChoice {
  DeviceInfo info;
  cl_device_id device;
};

std::optional<ClChoice> BindOpenCl(const Profile& profile, bool allow_software,
                                   Attempts& attempts);

}  // namespace forge
