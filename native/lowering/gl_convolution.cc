#include "lowering/gl_convolution.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tensorflow/lite/delegates/gpu/common/util.h"

namespace forge {
namespace {

using absl::StrCat;
using gpu::DivideRoundUp;

constexpr int kGroupSize = 64;

// How the work is dealt out. A thread computes one slice of four channels.
struct Share {
  // Pixels for each thread, which then reads each weight once for all of them.
  int pixels = 1;
  // Threads that sum a part of the same result each.
  int parts = 1;
};

Share ShareOut(const gpu::GpuInfo& gpu, int results, int terms) {
  // The order of the threads that a large Jetson, or another board, holds.
  const int enough = gpu.IsNvidia() ? 16384 : 1024;
  Share share;
  // Mali has few registers.
  const int pixels = gpu.IsMali() ? 2 : 4;
  if (results / pixels >= enough) share.pixels = pixels;
  while (share.parts < 16 && results <= enough / (share.parts * 2) &&
         terms >= 8 * share.parts) {
    share.parts *= 4;
  }
  return share;
}

// For each output slice, tap and input channel, the weights of four outputs.
// A depthwise convolution has one such input channel.
std::vector<float> Arrange(const GlConvolution& conv) {
  const gpu::OHWI& shape = conv.weights.shape;
  const int taps = shape.h * shape.w;
  const int outputs = conv.depthwise ? shape.i : shape.o;
  const int depth = conv.depthwise ? 1 : gpu::AlignByN(shape.i, 4);
  std::vector<float> arranged(size_t{1} * gpu::AlignByN(outputs, 4) * taps *
                              depth);
  const float* weight = conv.weights.data.data();
  for (int o = 0; o < shape.o; ++o) {
    for (int tap = 0; tap < taps; ++tap) {
      for (int i = 0; i < shape.i; ++i) {
        const size_t out = conv.depthwise ? i : o, in = conv.depthwise ? 0 : i;
        arranged[((out / 4 * taps + tap) * depth + in) * 4 + out % 4] =
            *weight++;
      }
    }
  }
  return arranged;
}

// Sizes are uniforms, so that most of a network's layers share a few shaders.
// The compiler's time for each is most of a start.
class Writer {
 public:
  Writer(const GlConvolution& conv,
         const gpu::gl::NodeShader::GenerationContext& context)
      : conv_(conv),
        window_(conv.weights.shape.h, conv.weights.shape.w),
        in_(ShapeOf(context.input_shapes[0])),
        out_(ShapeOf(context.output_shapes[0])),
        addend_(ShapeOf(context.input_shapes[std::max(conv.addend, 0)])),
        pixels_(out_.h * out_.w),
        terms_(window_.h * window_.w * (conv.depthwise ? 1 : in_.c)),
        pointwise_(window_ == gpu::HW(1, 1) && conv.stride == gpu::HW(1, 1) &&
                   in_.h == out_.h && in_.w == out_.w),
        share_(conv.depthwise
                   ? Share{}
                   : ShareOut(*context.gpu_info, pixels_ * out_.c, terms_)) {}

  gpu::gl::GeneratedCode Code() const {
    gpu::gl::GeneratedCode code;
    code.objects = {{"weights", gpu::gl::MakeReadonlyBuffer(Arrange(conv_))},
                    {"bias", gpu::gl::MakeReadonlyBuffer(conv_.bias)}};
    if (!conv_.slopes.empty()) {
      code.objects.emplace_back("slopes",
                                gpu::gl::MakeReadonlyBuffer(conv_.slopes));
    }
    if (share_.parts > 1) {
      code.shared_variables = {{"parts", std::vector<gpu::float4>(kGroupSize)}};
    }
    // Pixels go along x, slices along y and parts along z. A dispatch may have
    // only 65535 groups along an axis, so further pixels go on along z.
    const int columns = DivideRoundUp(pixels_, share_.pixels);
    const int across =
        columns == 1 ? 1 : std::min(16, kGroupSize / share_.parts);
    const int groups = DivideRoundUp(columns, across);
    const int layers = DivideRoundUp(groups, 65535);
    code.workgroup =
        gpu::uint3(across, kGroupSize / across / share_.parts, share_.parts);
    code.workload = gpu::uint3(across * DivideRoundUp(groups, layers), out_.c,
                               share_.parts * layers);
    const auto pair = [](const gpu::HW& hw) { return gpu::int2(hw.w, hw.h); };
    code.parameters = {{"columns", columns},
                       {"terms", terms_},
                       {"in_size", gpu::int2(in_.w, in_.h)},
                       {"in_slices", in_.c},
                       {"out_width", out_.w},
                       {"out_pixels", pixels_},
                       {"addend_slices", conv_.addend_is_idle ? 0 : addend_.c},
                       {"stride", pair(conv_.stride)},
                       {"dilation", pair(conv_.dilation)},
                       {"padding", pair(conv_.padding)},
                       {"low", conv_.low},
                       {"high", conv_.high}};
    code.source_code = StrCat(Start(), Sum(), Gather(), Finish());
    code.input = code.output = gpu::gl::IOStructure::ONLY_DEFINITIONS;
    return code;
  }

 private:
  // With its channels counted in slices.
  static gpu::HWC ShapeOf(const std::array<int64_t, 4>& bhwc) {
    return gpu::HWC(bhwc[1], bhwc[2], DivideRoundUp(bhwc[3], 4));
  }

  // `text` once for each pixel of a thread, with # as that pixel's number.
  std::string Each(const std::string& text) const {
    std::string all;
    for (int k = 0; k < share_.pixels; ++k) {
      all += absl::StrReplaceAll(text, {{"#", StrCat(k)}});
    }
    return all;
  }

  // A thread's pixels lie apart, so that neighbours read neighbouring memory.
  // Threads beyond the output repeat its edge, since all must reach a barrier.
  std::string Start() const {
    std::string code =
        "int column = gid.x + int(gl_WorkGroupID.z) * $workload_x$;\n"
        "int part = int(gl_LocalInvocationID.z);\n"
        "int slice = min(gid.y, $workload_y$ - 1);\n"
        "bool inside = column < $columns$ && gid.y == slice;\n";
    code += Each(
        "int p# = min(column + # * $columns$, $out_pixels$ - 1);\n"
        "highp vec4 sum# = vec4(0.0);\n");
    if (pointwise_) return code;
    return code + Each(
                      "int row# = p# / $out_width$;\n"
                      "ivec2 corner# = ivec2(p# - row# * $out_width$, row#) * "
                      "$stride$ - $padding$;\n");
  }

  // Opens loops that give each `term`, with its tap (kx, ky) and input slice s.
  std::string Loops() const {
    if (share_.parts == 1 && !pointwise_) {
      return StrCat("for (int ky = 0; ky < ", window_.h, "; ++ky)\n",
                    "for (int kx = 0; kx < ", window_.w, "; ++kx)\n",
                    conv_.depthwise
                        ? "{\nint s = slice;\n"
                        : "for (int s = 0; s < $in_slices$; ++s) {\n",
                    "int term = (ky * ", window_.w, " + kx)",
                    conv_.depthwise ? ";\n" : " * $in_slices$ + s;\n");
    }
    const std::string loop =
        StrCat("for (int term = part; term < $terms$; term += ", share_.parts,
               ") {\n");
    if (pointwise_)
      return StrCat(loop, "int s = ", conv_.depthwise ? "slice" : "term",
                    ";\n");
    return StrCat(loop,
                  "int tap = term / $in_slices$;\n"
                  "int s = term - tap * $in_slices$;\nint kx = tap % ",
                  window_.w, ";\nint ky = tap / ", window_.w, ";\n");
  }

  std::string Sum() const {
    std::string code = Loops() + "int w = slice * $terms$ + term;\n";
    code += Each(
        pointwise_ ? "int at# = s * $out_pixels$ + p#;\nvec4 v# = "
                     "$input_data_0[at#]$;\n"
                   : "ivec2 c# = corner# + ivec2(kx, ky) * $dilation$;\n"
                     "vec4 v# = vec4(0.0);\n"
                     "if (all(lessThan(uvec2(c#), uvec2($in_size$)))) {\n"
                     "int at = (s * $in_size.y$ + c#.y) * $in_size.x$ + c#.x;\n"
                     "v# = $input_data_0[at]$;\n}\n");
    if (conv_.depthwise) return code + "sum0 += v0 * $weights[w]$;\n}\n";
    for (int k = 0; k < 4; ++k) {
      absl::StrAppend(&code, "vec4 w", k, " = $weights[w * 4 + ", k, "]$;\n",
                      Each(StrCat("sum# += w", k, " * v#[", k, "];\n")));
    }
    return code + "}\n";
  }

  std::string Gather() const {
    if (share_.parts == 1) return "if (!inside) return;\n";
    return StrCat(
        "int own = int(gl_LocalInvocationIndex);\nparts[own] = sum0;\n"
        "memoryBarrierShared();\nbarrier();\n"
        "if (!inside || part > 0) return;\nfor (int k = 1; k < ",
        share_.parts, "; ++k) sum0 += parts[own + k * ",
        kGroupSize / share_.parts, "];\n");
  }

  // Upstream puts the ops that follow at `inplace_update`. Those that we use
  // have at most a constant for each channel, which they find by gid.z.
  std::string Finish() const {
    return "gid.z = slice;\n" +
           Each(StrCat(
               "if (column + # * $columns$ < $out_pixels$) {\n"
               "int at = slice * $out_pixels$ + p#;\nsum# += $bias[slice]$;\n",
               conv_.addend < 0
                   ? ""
                   : StrCat("if (slice < $addend_slices$) sum# += $input_data_",
                            conv_.addend, "[at]$;\n"),
               "sum# = clamp(sum#, $low$, $high$);\n",
               conv_.slopes.empty() ? ""
                                    : "sum# = max(sum#, 0.0) + $slopes[slice]$ "
                                      "* min(sum#, 0.0);\n",
               "{\n$inplace_update:sum#$\n}\n$output_data_0[at] = "
               "sum#$;\n}\n"));
  }

  const GlConvolution& conv_;
  const gpu::HW window_;
  const gpu::HWC in_, out_, addend_;
  const int pixels_, terms_;
  // Each output pixel reads just the same pixel of the input.
  const bool pointwise_;
  const Share share_;
};

class Shader : public gpu::gl::NodeShader {
 public:
  absl::Status GenerateCode(const GenerationContext& context,
                            gpu::gl::GeneratedCode* code) const final {
    const auto& conv = std::any_cast<const GlConvolution&>(context.op_attr);
    *code = Writer(conv, context).Code();
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<gpu::gl::NodeShader> NewGlConvolution() {
  return std::make_unique<Shader>();
}

}  // namespace forge
