// The devices that a delegate may use, best first.
#pragma once

#include <vector>

#include "plugin/device.h"
#include "plugin/options.h"

namespace forge {

// Starts a back end's driver only when the devices before it did not suffice.
class GpuSearch {
 public:
  explicit GpuSearch(const Options& options);

  // Null past the last device.
  const Device* At(size_t index);

  // Everything tried so far that gave no device.
  Attempts attempts() const;

  // An error that lists the attempts and their cures, if there is no device.
  absl::Status RequireDevice();

 private:
  const Profile& profile_;
  const bool allow_software_;
  std::vector<Backend> untried_;
  std::vector<const Device*> hardware_;
  std::vector<const Device*> software_;
  Attempts attempts_;
};

}  // namespace forge
