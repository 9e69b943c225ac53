// Compiles a graph to OpenGL ES shaders, and runs them.
#pragma once

#include "plugin/device.h"
#include "plugin/gl_thread.h"

namespace forge {

absl::StatusOr<std::unique_ptr<Session>> BuildGlSession(
    std::unique_ptr<GlThread> thread, const tflite::gpu::GraphFloat32& graph,
    const tflite::gpu::InferenceOptions& options, Programs* programs);

}  // namespace forge
