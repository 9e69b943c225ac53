#include "plugin/gl_program_store.h"

#include <cstring>

#include "plugin/fields.h"

namespace forge {
namespace {

thread_local GlProgramStore* current = nullptr;

std::string SourceOf(GLuint shader) {
  GLint size = 0;
  glGetShaderiv(shader, GL_SHADER_SOURCE_LENGTH, &size);
  std::string source(size, '\0');
  glGetShaderSource(shader, size, nullptr, source.data());
  return source.c_str();
}

bool IsLinked(GLuint program) {
  GLint linked = GL_FALSE;
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  return linked == GL_TRUE;
}

bool Load(GLuint program, const std::string& binary) {
  GLenum format;
  std::memcpy(&format, binary.data(), sizeof format);
  glProgramBinary(program, format, binary.data() + sizeof format,
                  binary.size() - sizeof format);
  return glGetError() == GL_NO_ERROR && IsLinked(program);
}

// Empty if the driver gives out no binaries.
std::string BinaryOf(GLuint program) {
  GLint size = 0;
  glGetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &size);
  if (size <= 0) return "";
  GLenum format = 0;
  std::string binary(sizeof format + size, '\0');
  glGetProgramBinary(program, size, &size, &format, &binary[sizeof format]);
  if (glGetError() != GL_NO_ERROR) return "";
  std::memcpy(binary.data(), &format, sizeof format);
  binary.resize(sizeof format + size);
  return binary;
}

}  // namespace

GlProgramStore::GlProgramStore(std::string_view serialized) {
  while (const auto source = TakeField(serialized)) {
    const auto binary = TakeField(serialized);
    if (!binary || binary->size() <= sizeof(GLenum)) break;
    binaries_.emplace(*source, *binary);
  }
  current = this;
}

GlProgramStore::~GlProgramStore() { current = nullptr; }

std::string GlProgramStore::Serialize() const {
  std::string out;
  for (const auto& [source, binary] : binaries_) {
    AppendField(out, source);
    AppendField(out, binary);
  }
  return out;
}

bool GlProgramStore::Has(const std::string& source) {
  return current && current->binaries_.count(source);
}

void GlProgramStore::Link(GLuint program, GLuint shader) {
  const std::string source = current ? SourceOf(shader) : "";
  if (Has(source)) {
    if (Load(program, current->binaries_[source])) return;
    current->binaries_.erase(source);
  }
  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  if (!compiled) glCompileShader(shader);
  glAttachShader(program, shader);
  glProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, !!current);
  glLinkProgram(program);
  if (!current || !IsLinked(program)) return;
  current->changed_ = true;
  if (std::string binary = BinaryOf(program); !binary.empty()) {
    current->binaries_[source] = std::move(binary);
  }
}

}  // namespace forge
