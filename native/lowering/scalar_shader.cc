#include "lowering/scalar_shader.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"

namespace forge {

std::string Literal(float value) { return absl::StrFormat("(%.8ef)", value); }

// Unsigned, since that needs no correction for the sign.
std::string Digit(const std::string& index, int stride, int size) {
  if (size == 1) return "0";
  return absl::StrCat("TO_INT(TO_UINT(", index, ") / ", stride, "u % ", size,
                      "u)");
}

std::string Dot(const std::vector<std::string>& digits, const Dims& strides) {
  std::string sum = "0";
  for (size_t k = 0; k < digits.size(); ++k) {
    if (digits[k] == "0" || strides[k] == 0) continue;
    absl::StrAppend(&sum, " + ", digits[k], " * (", strides[k], ")");
  }
  return sum;
}

Dims BroadcastStrides(const Dims& from, const Dims& to) {
  if (SizeOf(from) == 1) return Dims(to.size(), 0);
  Require(from.size() <= to.size(), "its shapes cannot be broadcast");
  Dims padded(to.size() - from.size(), 1);
  padded.insert(padded.end(), from.begin(), from.end());
  Dims strides = StridesOf(padded);
  for (size_t k = 0; k < to.size(); ++k) {
    Require(padded[k] == to[k] || padded[k] == 1,
            "its shapes cannot be broadcast");
    if (padded[k] == 1) strides[k] = 0;
  }
  return strides;
}

std::string ShaderWriter::Read(const Operand& operand,
                               const std::string& index) {
  ScalarShader::Load load{NewName()};
  if (operand.constant) {
    const std::vector<float>& values = *operand.constant;
    if (values.size() == 1 && std::isfinite(values[0])) {
      return Literal(values[0]);
    }
    auto stored = absl::c_find_if(constant_offsets_, [&](const auto& item) {
      return item.first.constant == operand.constant;
    });
    if (stored == constant_offsets_.end()) {
      stored =
          constant_offsets_.emplace(stored, operand, shader_.constants.size());
      absl::c_copy(values, std::back_inserter(shader_.constants));
    }
    load.source = ScalarShader::kConstants;
    load.index = Int(stored->second, " + (", index, ")");
  } else {
    const auto runs = program_.RunsOf(operand);
    const Operand& source = runs.size() == 1 ? runs[0].source : operand;
    auto input = absl::c_find_if(inputs_, [&](const Operand& item) {
      return item.value == source.value;
    });
    if (input == inputs_.end()) {
      input = inputs_.insert(input, source);
      shader_.inputs.push_back(
          {program_.Layout(source.dims), program_.IsInput(source)});
    }
    load.source = input - inputs_.begin();
    load.index = index == "i" ? index : Int(index);
  }
  shader_.body.emplace_back(load);
  return load.name;
}

std::vector<std::string> ShaderWriter::Digits(const std::string& index,
                                              const Dims& dims) {
  const Dims strides = StridesOf(dims);
  std::vector<std::string> digits;
  for (size_t k = 0; k < dims.size(); ++k) {
    digits.push_back(dims[k] == 1 ? "0"
                                  : Int(Digit(index, strides[k], dims[k])));
  }
  return digits;
}

std::string ShaderWriter::For(int count) {
  const std::string name = NewName();
  Line("for (int ", name, " = 0; ", name, " < ", count, "; ++", name, ") {");
  return name;
}

Operand ShaderWriter::Finish(const std::string& result, const Dims& dims) {
  Require(!inputs_.empty(), "all of its inputs are constant");
  shader_.result = result;
  shader_.output = program_.Layout(dims);
  return program_.Add(kScalarShaderType, std::move(shader_), inputs_, dims);
}

}  // namespace forge
