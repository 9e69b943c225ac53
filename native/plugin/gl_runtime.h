// Holds a graph's GL programs and buffers, and dispatches them in order.
//
// Upstream's Runtime links a program for every node. Here nodes with the same
// shader share one, since a driver's work on each is most of a start.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensorflow/lite/delegates/gpu/gl/command_queue.h"
#include "tensorflow/lite/delegates/gpu/gl/compiler/shader_code.h"
#include "tensorflow/lite/delegates/gpu/gl/gl_buffer.h"

namespace forge {

class GlRuntime {
 public:
  // Gives one of the graph's values a buffer that no other shares.
  absl::StatusOr<const tflite::gpu::gl::GlBuffer*> Reserve(uint32_t value,
                                                           size_t bytes,
                                                           GLenum usage);
  absl::Status Add(const tflite::gpu::gl::ShaderCode& code,
                   const tflite::gpu::uint3& group);
  // Comes after the last Add().
  absl::Status Finish();

  absl::Status Dispatch(tflite::gpu::gl::CommandQueue& queue) const;

 private:
  struct Binding {
    GLuint index;
    GLuint buffer;
    // The value that is to be bound, while `buffer` is 0.
    uint32_t value;
    size_t bytes;
  };
  struct Uniform {
    GLint location;
    tflite::gpu::gl::Variable::ValueType value;
  };
  struct Node {
    const tflite::gpu::gl::GlProgram* program;
    tflite::gpu::uint3 groups;
    std::vector<Binding> bindings;
    std::vector<Uniform> uniforms;
  };

  absl::StatusOr<const tflite::gpu::gl::GlBuffer*> NewBuffer(size_t bytes,
                                                             const void* data,
                                                             GLenum usage);
  absl::Status ShareBuffers();
  void DropSteadyUniforms();

  std::deque<tflite::gpu::gl::GlBuffer> buffers_;
  std::map<uint32_t, GLuint> reserved_;
  std::deque<tflite::gpu::gl::GlProgram> programs_;
  std::map<std::string, tflite::gpu::gl::GlProgram*> shared_;
  std::vector<Node> nodes_;
};

}  // namespace forge
