// Keeps linked GL programs by their source, so that a later start can skip the
// shader compiler. Upstream's GlShader and GlProgram are patched to ask it.
#pragma once

#include <GLES3/gl31.h>

#include <map>
#include <string>
#include <string_view>

namespace forge {

// While one exists, it serves the calling thread.
class GlProgramStore {
 public:
  explicit GlProgramStore(std::string_view serialized);
  ~GlProgramStore();

  bool changed() const { return changed_; }
  std::string Serialize() const;

  // True if a shader with this source need not be compiled before Link().
  static bool Has(const std::string& source);

  // Loads `program` from its stored binary. If there is none, or the driver
  // refuses it, links `program` from `shader` and stores the result.
  static void Link(GLuint program, GLuint shader);

 private:
  // Source to binary. A binary's first bytes are its GLenum format.
  std::map<std::string, std::string> binaries_;
  bool changed_ = false;
};

}  // namespace forge
