// What an earlier build of a graph compiled and tuned for OpenCL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/lite/delegates/gpu/cl/environment.h"
#include "tensorflow/lite/delegates/gpu/common/gpu_model.h"

namespace forge {

class ClProgramStore {
 public:
  // Gives the programs in `serialized` to `environment`. The operations of
  // `model`, which is not yet compiled, must outlive the store.
  ClProgramStore(tflite::gpu::cl::Environment& environment,
                 const tflite::gpu::GpuModel& model,
                 std::string_view serialized);

  // Whether these very kernels, on tensors of these shapes, have been tuned.
  bool has_work_groups() const { return !work_groups_.empty(); }

  // These are for after the compile.
  void RestoreWorkGroups() const;
  bool changed() const;
  std::string Serialize() const;

 private:
  tflite::gpu::cl::Environment& environment_;
  std::vector<tflite::gpu::GPUOperation*> operations_;
  std::string fingerprint_;
  std::vector<tflite::gpu::int3> work_groups_;
  size_t loaded_ = 0;
};

}  // namespace forge
