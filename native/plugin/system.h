// Reads the machine that we run on. TFLITE_GPU_SYSTEM_ROOT names a folder to
// read in place of "/", such as a host's tree mounted in a container.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace forge {

// Empty when unset.
std::string Environment(const char* name);

std::optional<std::string> ReadFile(const std::string& path);

// The paths that match a shell pattern under the system's root, sorted.
std::vector<std::string> SystemPaths(std::string_view pattern);

// The board's "compatible" names, most specific first.
std::vector<std::string> DeviceTreeNames();

// Libraries are never closed: drivers leave threads and exit handlers behind.
absl::StatusOr<void*> OpenLibrary(const std::string& name);

}  // namespace forge
