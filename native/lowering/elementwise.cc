// Ops that work on each element, with broadcasting.
#include <cmath>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "lowering/ops.h"
#include "lowering/scalar_shader.h"

namespace forge {
namespace {

using Type = gpu::OperationType;

// GLSL leaves a negative base undefined. The sqrt gives the CPU's NaN.
constexpr char kPow[] =
    "($1 == 0.0f ? 1.0f : $0 >= 0.0f ? pow($0, $1) : "
    "floor($1) != $1 ? sqrt($0) : "
    "floor($1 * 0.5f) * 2.0f == $1 ? pow(-$0, $1) : -pow(-$0, $1))";

// The CPU clamps a quotient to the finite floats, which $2 is the largest of.
constexpr char kDivide[] =
    "($0 / $1 > $2 ? $2 : $0 / $1 < -$2 ? -$2 : $0 / $1)";

// Where upstream's shader for OpenGL ES strays from the CPU. $1 is -infinity.
const char* GlFormula(int code) {
  switch (code) {
    case kTfLiteBuiltinElu:
      return "($0 >= 0.0f ? $0 : $0 > -0.01f ? $0 + $0 * $0 * 0.5f : "
             "exp($0) - 1.0f)";
    case kTfLiteBuiltinLog:
      return "($0 > 0.0f ? log($0) : $0 == 0.0f ? $1 : sqrt($0))";
    case kTfLiteBuiltinTanh:
      return kTanh;
  }
  return nullptr;
}

struct Formula {
  const char* text;
  // Upstream's operation, which can be fused into the kernel before it.
  Type upstream = Type::UNKNOWN;
  // The lanes that pad the channels to a multiple of four would become infinite
  // or NaN, which a later convolution would spread.
  bool spoils_padding = false;
};

std::optional<Formula> UnaryFormula(int code) {
  switch (code) {
    case kTfLiteBuiltinAbs:
      return Formula{nullptr, Type::ABS};
    case kTfLiteBuiltinCos:
      return Formula{nullptr, Type::COS};
    case kTfLiteBuiltinElu:
      return Formula{nullptr, Type::ELU};
    case kTfLiteBuiltinExp:
      return Formula{"exp($0)", Type::EXP, true};
    case kTfLiteBuiltinHardSwish:
      return Formula{nullptr, Type::HARD_SWISH};
    case kTfLiteBuiltinLog:
      return Formula{"log($0)", Type::LOG, true};
    case kTfLiteBuiltinLogistic:
      return Formula{nullptr, Type::SIGMOID};
    case kTfLiteBuiltinNeg:
      return Formula{nullptr, Type::NEG};
    case kTfLiteBuiltinRelu0To1:
      return Formula{"clamp($0, 0.0f, 1.0f)"};
    case kTfLiteBuiltinRsqrt:
      return Formula{"1.0f / sqrt($0)", Type::RSQRT, true};
    case kTfLiteBuiltinSin:
      return Formula{nullptr, Type::SIN};
    case kTfLiteBuiltinSqrt:
      return Formula{"sqrt($0)", Type::SQRT, true};
    case kTfLiteBuiltinSquare:
      return Formula{nullptr, Type::SQUARE};
    case kTfLiteBuiltinTanh:
      return Formula{nullptr, Type::TANH};
  }
  return std::nullopt;
}

// Ops whose result jumps, so that a rounded input could change it entirely.
struct Jump {
  const char* text;
  int inputs;
  int outputs;
};

std::optional<Jump> JumpFormula(int code) {
  constexpr int kNumber = kFloat | kInteger;
  switch (code) {
    case kTfLiteBuiltinFloor:
      return Jump{"floor($0)", kFloat, kFloat};
    case kTfLiteBuiltinSign:
      return Jump{"sign($0)", kFloat, kFloat};
    case kTfLiteBuiltinFloorDiv:
      // A GPU's division may fall just short of a whole quotient.
      return Jump{
          "(floor($0 / $1 + 0.5f) * $1 == $0 ? floor($0 / $1 + 0.5f) : "
          "floor($0 / $1))",
          kFloat, kFloat};
    case kTfLiteBuiltinFloorMod:
      return Jump{
          "(floor($0 / $1 + 0.5f) * $1 == $0 ? 0.0f : $0 - floor($0 / $1) * "
          "$1)",
          kFloat, kFloat};
    case kTfLiteBuiltinEqual:
      return Jump{"($0 == $1 ? 1.0f : 0.0f)", kNumber | kBool, kBool};
    case kTfLiteBuiltinNotEqual:
      return Jump{"($0 != $1 ? 1.0f : 0.0f)", kNumber | kBool, kBool};
    case kTfLiteBuiltinGreater:
      return Jump{"($0 > $1 ? 1.0f : 0.0f)", kNumber, kBool};
    case kTfLiteBuiltinGreaterEqual:
      return Jump{"($0 >= $1 ? 1.0f : 0.0f)", kNumber, kBool};
    case kTfLiteBuiltinLess:
      return Jump{"($0 < $1 ? 1.0f : 0.0f)", kNumber, kBool};
    case kTfLiteBuiltinLessEqual:
      return Jump{"($0 <= $1 ? 1.0f : 0.0f)", kNumber, kBool};
    case kTfLiteBuiltinLogicalAnd:
      return Jump{"min($0, $1)", kBool, kBool};
    case kTfLiteBuiltinLogicalOr:
      return Jump{"max($0, $1)", kBool, kBool};
    case kTfLiteBuiltinLogicalNot:
      return Jump{"1.0f - $0", kBool, kBool};
  }
  return std::nullopt;
}

// Rounding an integer to a float cannot change how it compares with such.
bool IsSmallConstant(const Operand& operand) {
  return operand.constant && absl::c_all_of(*operand.constant, [](float v) {
           return std::abs(v) < kLargestWhole;
         });
}

bool IsPerChannel(const Operand& operand, const Dims& dims) {
  return !dims.empty() && operand.size() == dims.back() &&
         operand.channels() == dims.back();
}

// Upstream's ADD, MUL and SUB, where `a` has the result's shape and `b` is a
// form that both back ends read correctly.
std::optional<Operand> Arithmetic(Program& program, Type type, const Operand& a,
                                  const Operand& b, const Dims& dims) {
  const gpu::BHWC layout = program.Layout(dims);
  if (a.constant || program.Layout(a.dims) != layout) return std::nullopt;
  gpu::ElementwiseAttributes attributes;
  if (!b.constant) {
    const bool whole = program.Layout(b.dims) == layout;
    const bool scales =
        type == Type::MUL && IsPerChannel(b, dims) && layout.b == 1;
    if (a.value == b.value || !(whole || scales)) return std::nullopt;
    return program.Add(type, attributes, {a, b}, dims);
  }
  if (!absl::c_all_of(*b.constant, [](float v) { return std::isfinite(v); })) {
    return std::nullopt;
  }
  if (b.size() == 1) {
    attributes.param = b.constant->front();
  } else if (IsPerChannel(b, dims)) {
    attributes.param = ToTensor<Vector>(b, gpu::Linear(b.size()));
  } else {
    return std::nullopt;
  }
  return program.Add(type, attributes, {a}, dims);
}

Operand Commutative(Program& program, Type type, const char* formula,
                    const Operand& a, const Operand& b, const Dims& dims) {
  if (auto result = Arithmetic(program, type, a, b, dims)) return *result;
  if (auto result = Arithmetic(program, type, b, a, dims)) return *result;
  return Map(program, formula, {a, b}, dims);
}

Operand Relu(Program& program, const Operand& x, float clip, float alpha = 0) {
  gpu::ReLUAttributes attributes;
  attributes.clip = clip;
  attributes.alpha = alpha;
  return program.Add(Type::RELU, attributes, {x}, x.dims);
}

Operand Gelu(Program& program, const Operand& x, bool approximate) {
  ShaderWriter shader(program);
  const std::string v = shader.Read(x, "i");
  if (approximate) {
    const auto inner = shader.Float("0.7978845608f * (", v, " + 0.044715f * ",
                                    v, " * ", v, " * ", v, ")");
    const auto bent = shader.Float(absl::StrReplaceAll(kTanh, {{"$0", inner}}));
    return shader.Finish(absl::StrCat("0.5f * ", v, " * (1.0f + ", bent, ")"),
                         x.dims);
  }
  // erfc to 1.5e-7: Abramowitz and Stegun, formula 7.1.26.
  const auto z = shader.Float("FABS(", v, ") * 0.7071067812f");
  const auto t = shader.Float("1.0f / (1.0f + 0.3275911f * ", z, ")");
  const auto tail = shader.Float(
      "0.5f * exp(-", z, " * ", z, ") * ", t, " * (0.254829592f + ", t,
      " * (-0.284496736f + ", t, " * (1.421413741f + ", t,
      " * (-1.453152027f + ", t, " * 1.061405429f))))");
  return shader.Finish(
      absl::StrCat(v, " * (", v, " < 0.0f ? ", tail, " : 1.0f - ", tail, ")"),
      x.dims);
}

Operand Prelu(Program& program, const Operand& x, const Operand& alpha,
              const Dims& dims) {
  if (x.dims == dims && alpha.constant && IsPerChannel(alpha, dims)) {
    gpu::PReLUAttributes attributes;
    attributes.alpha = ToTensor<Vector>(alpha, gpu::Linear(alpha.size()));
    return program.Add(Type::PRELU, attributes, {x}, dims);
  }
  return Map(program, "($0 >= 0.0f ? $0 : $0 * $1)", {x, alpha}, dims);
}

void LowerCast(OpContext& op) {
  const Operand x = op.In(0, kFloat | kBool | kInteger);
  const TfLiteType to = op.OutputTensor().type;
  const TfLiteType from = op.InputTensor(0).type;
  Require(to != kTfLiteInt32 || from == kTfLiteFloat32 || from == kTfLiteBool,
          "the GPU would round large integers");
  op.program.needs_fp32 |= to != kTfLiteFloat32;
  const char* formula =
      to == kTfLiteBool ? "($0 != 0.0f ? 1.0f : 0.0f)" : "trunc($0)";
  op.Out(to == kTfLiteFloat32 ? x : Map(op.program, formula, {x}, x.dims),
         kFloat | kBool | kInteger);
}

void LowerSelect(OpContext& op) {
  Operand condition = op.In(0, kBool);
  const Dims dims = op.OutputDims();
  // SELECT, unlike SELECT_V2, applies a vector to the first axis.
  if (op.code() == kTfLiteBuiltinSelect && condition.rank() == 1 &&
      dims.size() > 1) {
    Dims column(dims.size(), 1);
    column[0] = condition.size();
    condition = op.program.Reshape(condition, column);
  }
  const Operand result =
      Map(op.program, "($0 != 0.0f ? $1 : $2)",
          {condition, op.In(1, kMovable), op.In(2, kMovable)}, dims);
  op.OutMoved(result, 1);
  op.OutMoved(result, 2);
}

std::optional<Operand> Compute(OpContext& op) {
  Program& program = op.program;
  const auto binary = [&](const char* formula, int kinds = kReal) {
    return Map(program, formula, {op.In(0, kinds), op.In(1, kinds)},
               op.OutputDims());
  };
  switch (op.code()) {
    case kTfLiteBuiltinQuantize:
    case kTfLiteBuiltinDequantize:
      return op.In(0);
    case kTfLiteBuiltinRelu:
      return Activate(program, op.In(0), kTfLiteActRelu);
    case kTfLiteBuiltinRelu6:
      return Activate(program, op.In(0), kTfLiteActRelu6);
    case kTfLiteBuiltinReluN1To1:
      return Activate(program, op.In(0), kTfLiteActReluN1To1);
    case kTfLiteBuiltinLeakyRelu: {
      const float alpha = op.Get<TfLiteLeakyReluParams>().alpha;
      if (alpha >= 0 && alpha <= 1) return Relu(program, op.In(0), 0, alpha);
      return Prelu(program, op.In(0), Scalar(alpha), op.OutputDims());
    }
    case kTfLiteBuiltinPrelu:
      return Prelu(program, op.In(0), op.In(1), op.OutputDims());
    case kTfLiteBuiltinGelu:
      return Gelu(program, op.In(0), op.Get<TfLiteGeluParams>().approximate);
    case kTfLiteBuiltinAdd:
      return Activate(program,
                      Sum(program, op.In(0), op.In(1), op.OutputDims()),
                      op.Get<TfLiteAddParams>().activation);
    case kTfLiteBuiltinAddN: {
      Operand total = op.In(0);
      for (int i = 1; i < op.input_count(); ++i) {
        total = Sum(program, total, op.In(i), total.dims);
      }
      return total;
    }
    case kTfLiteBuiltinMul:
      return Activate(program,
                      Commutative(program, Type::MUL, "$0 * $1", op.In(0),
                                  op.In(1), op.OutputDims()),
                      op.Get<TfLiteMulParams>().activation);
    case kTfLiteBuiltinSub: {
      const auto fused =
          Arithmetic(program, Type::SUB, op.In(0), op.In(1), op.OutputDims());
      return Activate(program, fused ? *fused : binary("$0 - $1"),
                      op.Get<TfLiteSubParams>().activation);
    }
    case kTfLiteBuiltinDiv:
      return Activate(
          program,
          Map(program, kDivide, {op.In(0), op.In(1), Scalar(3.4028e38f)},
              op.OutputDims()),
          op.Get<TfLiteDivParams>().activation);
    case kTfLiteBuiltinSquaredDifference:
      return binary("($0 - $1) * ($0 - $1)");
    case kTfLiteBuiltinPow:
      return binary(kPow, kFloat);
  }
  const auto formula = UnaryFormula(op.code());
  if (!formula) return std::nullopt;
  const Operand x = op.In(0);
  if (const char* text = GlFormula(op.code()); text && program.on_gl()) {
    return Map(program, text, {x, Scalar(-INFINITY)}, x.dims);
  }
  if (formula->upstream == Type::UNKNOWN ||
      (formula->spoils_padding && x.channels() % 4 != 0)) {
    return Map(program, formula->text, {x}, x.dims);
  }
  return program.Add(formula->upstream, {}, {x}, x.dims);
}

}  // namespace

Operand Map(Program& program, const std::string& formula,
            const std::vector<Operand>& operands, const Dims& dims) {
  ShaderWriter shader(program);
  std::vector<std::pair<std::string, std::string>> names;
  std::vector<std::string> digits;
  int position = 0;
  for (const Operand& operand : operands) {
    const std::string name = absl::StrCat("$", position++);
    if (!absl::StrContains(formula, name)) continue;
    const Dims strides = BroadcastStrides(operand.dims, dims);
    const bool whole = operand.size() == SizeOf(dims);
    if (!whole && digits.empty()) digits = shader.Digits("i", dims);
    names.emplace_back(
        name, shader.Read(operand, whole ? "i" : Dot(digits, strides)));
  }
  return shader.Finish(absl::StrReplaceAll(formula, names), dims);
}

Operand Sum(Program& program, const Operand& a, const Operand& b,
            const Dims& dims) {
  return Commutative(program, Type::ADD, "$0 + $1", a, b, dims);
}

Operand Activate(Program& program, const Operand& x,
                 TfLiteFusedActivation activation) {
  switch (activation) {
    case kTfLiteActNone:
      return x;
    case kTfLiteActRelu:
      return Relu(program, x, 0);
    case kTfLiteActRelu6:
      return Relu(program, x, 6);
    case kTfLiteActReluN1To1:
      return Map(program, "clamp($0, -1.0f, 1.0f)", {x}, x.dims);
    default:
      throw Unsupported("the CPU kernels disagree on its fused activation");
  }
}

bool LowerElementwise(OpContext& op) {
  const int code = op.code();
  if (code == kTfLiteBuiltinCast) {
    LowerCast(op);
  } else if (code == kTfLiteBuiltinSelect || code == kTfLiteBuiltinSelectV2) {
    LowerSelect(op);
  } else if (code == kTfLiteBuiltinMaximum || code == kTfLiteBuiltinMinimum) {
    const Operand result =
        Map(op.program,
            code == kTfLiteBuiltinMaximum ? "max($0, $1)" : "min($0, $1)",
            {op.In(0), op.In(1)}, op.OutputDims());
    op.OutMoved(result, 0);
    op.OutMoved(result, 1);
  } else if (const auto jump = JumpFormula(code)) {
    std::vector<Operand> operands;
    for (int i = 0; i < op.input_count(); ++i) {
      operands.push_back(op.In(i, jump->inputs));
    }
    Require(op.InputTensor(0).type == kTfLiteFloat32 ||
                op.InputTensor(0).type == kTfLiteBool ||
                absl::c_any_of(operands, IsSmallConstant),
            "the GPU would round large integers");
    op.program.needs_fp32 = true;
    op.Out(Map(op.program, jump->text, operands, op.OutputDims()),
           jump->outputs);
  } else if (const auto result = Compute(op)) {
    op.Out(*result);
  } else {
    return false;
  }
  return true;
}

}  // namespace forge
