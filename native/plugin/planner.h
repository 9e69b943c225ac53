// Decides which ops run on the GPU, by building them.
//
// Nothing is promised to the interpreter until it has been built, so a failure
// can only move ops to the next device or to the CPU.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plugin/gpu_kernel.h"
#include "plugin/gpu_search.h"
#include "plugin/op_support.h"

namespace forge {

struct Plan {
  // By each partition's ops, sorted.
  std::map<std::vector<int>, std::unique_ptr<GpuKernel>> kernels;
  Declined declined;
  // Each step down from fp16 to fp32, or from one device to the next.
  std::vector<std::string> retries;
};

absl::StatusOr<Plan> MakePlan(const ModelView& model, const Options& options,
                              GpuSearch& devices);

}  // namespace forge
