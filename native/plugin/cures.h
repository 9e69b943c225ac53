// What a user can do when no GPU is found.
#pragma once

#include <string>
#include <vector>

#include "plugin/device.h"

namespace forge {

// At least one piece of advice, from the failed attempts and the system.
std::vector<std::string> CuresFor(const Attempts& attempts);

}  // namespace forge
