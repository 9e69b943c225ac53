#include "plugin/gl_runtime.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/lite/delegates/gpu/common/memory_management.h"
#include "tensorflow/lite/delegates/gpu/gl/gl_errors.h"

namespace forge {
namespace {

namespace gpu = tflite::gpu;
namespace gl = gpu::gl;

// The kinds of uniform that may change between one dispatch and the next.
bool IsPlain(const gl::Variable& parameter) {
  return std::holds_alternative<int>(parameter.value) ||
         std::holds_alternative<gpu::int2>(parameter.value) ||
         std::holds_alternative<float>(parameter.value);
}

void SetPlain(GLuint program, GLint location,
              const gl::Variable::ValueType& value) {
  if (const auto* whole = std::get_if<int>(&value)) {
    glProgramUniform1i(program, location, *whole);
  } else if (const auto* pair = std::get_if<gpu::int2>(&value)) {
    glProgramUniform2i(program, location, pair->x, pair->y);
  } else {
    glProgramUniform1f(program, location, std::get<float>(value));
  }
}

}  // namespace

absl::StatusOr<const gl::GlBuffer*> GlRuntime::NewBuffer(size_t bytes,
                                                         const void* data,
                                                         GLenum usage) {
  GLuint id = 0;
  glGenBuffers(1, &id);
  buffers_.emplace_back(GL_SHADER_STORAGE_BUFFER, id, bytes, /*offset=*/0,
                        /*has_ownership=*/true);
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, id);
  glBufferData(GL_SHADER_STORAGE_BUFFER, bytes, data, usage);
  RETURN_IF_ERROR(gl::GetOpenGlErrors());
  return &buffers_.back();
}

absl::StatusOr<const gl::GlBuffer*> GlRuntime::Reserve(uint32_t value,
                                                       size_t bytes,
                                                       GLenum usage) {
  const auto buffer = NewBuffer(bytes, nullptr, usage);
  if (buffer.ok()) reserved_[value] = (*buffer)->id();
  return buffer;
}

absl::Status GlRuntime::Add(const gl::ShaderCode& code,
                            const gpu::uint3& group) {
  const std::string source =
      absl::StrCat("#version 310 es\nlayout(local_size_x = ", group.x,
                   ", local_size_y = ", group.y, ", local_size_z = ", group.z,
                   ") in;\n", code.source_code);
  const bool plain = absl::c_all_of(code.parameters, IsPlain);
  gl::GlProgram*& program = shared_[source];
  if (!program || !plain) {
    gl::GlShader shader;
    RETURN_IF_ERROR(
        gl::GlShader::CompileShader(GL_COMPUTE_SHADER, source, &shader));
    program = &programs_.emplace_back();
    RETURN_IF_ERROR(gl::GlProgram::CreateWithShader(shader, program));
  }
  Node node{program, gpu::DivideRoundUp(code.workload, group)};
  for (const gl::Variable& parameter : code.parameters) {
    RETURN_IF_ERROR(program->SetParameter(parameter));
    const GLint at =
        glGetUniformLocation(program->id(), parameter.name.c_str());
    if (plain && at >= 0) node.uniforms.push_back({at, parameter.value});
  }
  for (const gl::Object& object : code.objects) {
    Binding binding{object.binding, 0, GetRef(object), ByteSizeOf(object)};
    if (const gl::ObjectData* data = GetData(object)) {
      const auto buffer = NewBuffer(data->size(), data->data(), GL_STATIC_DRAW);
      if (!buffer.ok()) return buffer.status();
      binding = {object.binding, (*buffer)->id(), 0, data->size()};
    } else if (reserved_.count(binding.value)) {
      binding.buffer = reserved_[binding.value];
    }
    node.bindings.push_back(binding);
  }
  nodes_.push_back(std::move(node));
  return absl::OkStatus();
}

absl::Status GlRuntime::Finish() {
  shared_.clear();
  DropSteadyUniforms();
  return ShareBuffers();
}

// Add() left each program with its last node's values, so a node need only set
// those that differ from the node before it, in a ring.
void GlRuntime::DropSteadyUniforms() {
  std::map<std::pair<const gl::GlProgram*, GLint>, gl::Variable::ValueType>
      held;
  for (const Node& node : nodes_) {
    for (const auto& [at, value] : node.uniforms)
      held[{node.program, at}] = value;
  }
  for (Node& node : nodes_) {
    for (Uniform& uniform : std::exchange(node.uniforms, {})) {
      auto& value = held[{node.program, uniform.location}];
      if (value == uniform.value) continue;
      value = uniform.value;
      node.uniforms.push_back(std::move(uniform));
    }
  }
}

// Values whose lives do not overlap take turns in one buffer.
absl::Status GlRuntime::ShareBuffers() {
  std::map<uint32_t, size_t> record_of;
  std::vector<gpu::TensorUsageRecord<size_t>> lives;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    for (const Binding& binding : nodes_[i].bindings) {
      if (binding.buffer) continue;
      const auto [entry, is_new] =
          record_of.emplace(binding.value, lives.size());
      if (is_new) lives.emplace_back(binding.bytes, i, i);
      lives[entry->second].last_task = i;
    }
  }
  if (lives.empty()) return absl::OkStatus();
  gpu::ObjectsAssignment<size_t> assignment;
  RETURN_IF_ERROR(gpu::AssignObjectsToTensors(
      lives, gpu::MemoryStrategy::GREEDY_BEST, &assignment));
  std::vector<GLuint> ids;
  for (const size_t bytes : assignment.object_sizes) {
    const auto buffer = NewBuffer(bytes, nullptr, GL_STREAM_COPY);
    if (!buffer.ok()) return buffer.status();
    ids.push_back((*buffer)->id());
  }
  for (Node& node : nodes_) {
    for (Binding& binding : node.bindings) {
      if (binding.buffer) continue;
      binding.buffer = ids[assignment.object_ids[record_of[binding.value]]];
    }
  }
  return absl::OkStatus();
}

// Does not stop at an error, which would leave the uniforms out of step.
absl::Status GlRuntime::Dispatch(gl::CommandQueue& queue) const {
  absl::Status status;
  for (const Node& node : nodes_) {
    for (const auto& [location, value] : node.uniforms) {
      SetPlain(node.program->id(), location, value);
    }
    for (const Binding& binding : node.bindings) {
      glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding.index, binding.buffer,
                        0, binding.bytes);
    }
    if (status.ok()) status = queue.Dispatch(*node.program, node.groups);
  }
  status.Update(queue.Flush());
  return status;
}

}  // namespace forge
