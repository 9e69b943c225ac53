// Shaders that compute one output element at a time, for both back ends.
//
// The text is the part that OpenCL C and GLSL share, plus TO_FLOAT(), TO_INT(),
// TO_UINT() and FABS(). `i` is the element's row-major index, and tensors are
// read by such an index too, so a shader need not know how they lie on the GPU.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lowering/program.h"

namespace forge {

inline constexpr char kScalarShaderType[] = "forge_scalar_shader";

// GPUs commonly give a shader eight buffers, two of which are spoken for.
inline constexpr size_t kMostShaderInputs = 6;

struct ScalarShader {
  static constexpr int kConstants = -1;

  // Declares the float `name`, from the node's input `source` or from
  // `constants`. `index` is an int variable.
  struct Load {
    std::string name;
    int source;
    std::string index;
  };

  struct Input {
    gpu::BHWC layout;
    // An input of the graph, which is a plain array.
    bool array;
  };

  std::vector<std::variant<std::string, Load>> body;
  std::string result;
  std::vector<float> constants;
  std::vector<Input> inputs;
  gpu::BHWC output;
};

class ShaderWriter {
 public:
  explicit ShaderWriter(Program& program) : program_(program) {}

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    std::string line;
    (absl::StrAppend(&line, pieces), ...);
    shader_.body.emplace_back(std::move(line));
  }

  // Each declares a variable and returns its name.
  template <typename... Pieces>
  std::string Int(const Pieces&... pieces) {
    return Declare("int ", pieces...);
  }
  template <typename... Pieces>
  std::string Float(const Pieces&... pieces) {
    return Declare("float ", pieces...);
  }
  std::string Read(const Operand& operand, const std::string& index);
  // The position of `index` along each dimension.
  std::vector<std::string> Digits(const std::string& index, const Dims& dims);

  // Opens a loop from 0 to `count` - 1, which Line("}") closes.
  std::string For(int count);

  Operand Finish(const std::string& result, const Dims& dims);

 private:
  template <typename... Pieces>
  std::string Declare(const char* type, const Pieces&... pieces) {
    const std::string name = NewName();
    Line(type, name, " = ", pieces..., ";");
    return name;
  }
  std::string NewName() { return absl::StrCat("v", names_++, "_"); }

  Program& program_;
  ScalarShader shader_;
  std::vector<Operand> inputs_;
  std::vector<std::pair<Operand, int>> constant_offsets_;
  int names_ = 0;
};

std::string Literal(float value);

// `index` / `stride` % `size`, for an index that is not negative.
std::string Digit(const std::string& index, int stride, int size);

// The sum of digits[k] * strides[k].
std::string Dot(const std::vector<std::string>& digits, const Dims& strides);

// Strides that read `from` as if it were broadcast to `to`.
Dims BroadcastStrides(const Dims& from, const Dims& to);

}  // namespace forge
