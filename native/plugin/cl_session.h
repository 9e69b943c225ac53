// Compiles a graph to OpenCL kernels, and runs them.
#pragma once

#include "plugin/device.h"
#include "tensorflow/lite/delegates/gpu/cl/cl_context.h"
#include "tensorflow/lite/delegates/gpu/cl/cl_device.h"

namespace forge {

absl::StatusOr<std::unique_ptr<Session>> BuildClSession(
    tflite::gpu::cl::CLDevice device,
    std::shared_ptr<const tflite::gpu::cl::CLContext> context,
    tflite::gpu::GraphFloat32 graph,
    const tflite::gpu::InferenceOptions& options, Programs* programs);

}  // namespace forge
