// A GPU as one back end sees it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "plugin/profile.h"
#include "tensorflow/lite/delegates/gpu/api.h"
#include "tensorflow/lite/delegates/gpu/common/model.h"

namespace forge {

struct DeviceInfo {
  Backend backend;
  std::string name;
  // Vendor and version; changes whenever compiled programs may.
  std::string driver;
  // The library, and for EGL the platform, that led to it.
  std::string route;
  bool software = false;
  bool has_fp16 = true;
};

// One place where a GPU was looked for, and why none was taken from there.
struct Attempt {
  std::string place;
  std::string outcome;
};
using Attempts = std::vector<Attempt>;

// Compiled programs, in a form that only the device that made them reads.
struct Programs {
  std::string bytes;
  // Set by a build that had to compile or tune something.
  bool changed = false;
};

// A graph that is ready to run. Any thread may use or destroy it.
class Session {
 public:
  using Inputs = absl::Span<const absl::Span<const float>>;
  // Is lent each of the graph's outputs in turn.
  using Receive = absl::FunctionRef<void(int output, const float* values)>;

  virtual ~Session() = default;
  virtual absl::Status Run(Inputs inputs, Receive receive) = 0;
};

class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }

  // The inputs and outputs of `graph` are plain arrays; see lowering/program.h.
  // Compiles only what `programs` lacks. `programs` is null when nobody will
  // keep them.
  virtual absl::StatusOr<std::unique_ptr<Session>> Build(
      tflite::gpu::GraphFloat32 graph,
      const tflite::gpu::InferenceOptions& options,
      Programs* programs) const = 0;

 private:
  const DeviceInfo info_;
};

// Each returns the best device of its kind, or null. Hardware beats software.
// A process binds one driver library for each back end, so once a device has
// been returned it is the only answer. Callers take turns; see gpu_search.h.
const Device* FindClDevice(const Profile& profile, bool allow_software,
                           Attempts& attempts);
const Device* FindGlDevice(const Profile& profile, bool allow_software,
                           Attempts& attempts);

}  // namespace forge
