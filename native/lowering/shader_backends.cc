// Turns a ScalarShader into an OpenCL kernel or a GLSL shader. These two
// functions take the place of the empty ones that upstream provides for this.
#include <cstring>

#include "absl/strings/str_replace.h"
#include "lowering/gl_convolution.h"
#include "lowering/scalar_shader.h"
#include "tensorflow/lite/delegates/gpu/common/selectors/default_selector.h"
#include "tensorflow/lite/delegates/gpu/common/task/buffer_desc.h"
#include "tensorflow/lite/delegates/gpu/gl/kernels/custom_registry.h"

namespace forge {
namespace {

using absl::StrCat;

// A place in a tensor. Each texel holds a slice of four channels.
struct Place {
  std::string batch, y, x, slice, lane;
};

struct Dialect {
  std::string (*texel)(int input, const ScalarShader::Input&, const Place&);
  std::string (*constant)(const std::string& index);
  const char* vector;
  std::vector<std::pair<std::string_view, std::string_view>> words;
};

Place PlaceOf(const ScalarShader& shader, const ScalarShader::Load& load) {
  const auto& [in, array] = shader.inputs[load.source];
  if (array) {
    return {"0", "0", StrCat("(", load.index, " >> 2)"), "0",
            StrCat("(", load.index, " & 3)")};
  }
  if (load.index == "i" && in == shader.output) {
    return {"out_b", "out_y", "out_x", "out_s", "lane"};
  }
  const auto digit = [&](int stride, int size) {
    return Digit(load.index, stride, size);
  };
  return {digit(in.h * in.w * in.c, in.b), digit(in.w * in.c, in.h),
          digit(in.c, in.w), StrCat("(", digit(1, in.c), " / 4)"),
          StrCat("(", digit(1, in.c), " % 4)")};
}

std::string Lane(const std::string& vector, const std::string& lane) {
  return StrCat("(", lane, " < 2 ? (", lane, " == 0 ? ", vector,
                ".x : ", vector, ".y) : (", lane, " == 2 ? ", vector,
                ".z : ", vector, ".w))");
}

// Computes `lanes` at out_b, out_y, out_x and out_s. Lanes past
// the last channel are zero, since upstream's kernels multiply them by zero.
std::string TexelCode(const ScalarShader& shader, const Dialect& dialect) {
  const gpu::BHWC& out = shader.output;
  std::string code = StrCat(
      "float lanes[4];\nfor (int lane = 0; lane < 4; ++lane) {\n"
      "lanes[lane] = 0.0f;\nif (out_s * 4 + lane < ",
      out.c, ") {\nint i = ((out_b * ", out.h, " + out_y) * ", out.w,
      " + out_x) * ", out.c, " + out_s * 4 + lane;\n");
  for (const auto& item : shader.body) {
    const auto* load = std::get_if<ScalarShader::Load>(&item);
    if (!load) {
      absl::StrAppend(&code, std::get<std::string>(item), "\n");
    } else if (load->source == ScalarShader::kConstants) {
      absl::StrAppend(&code, "float ", load->name, " = ",
                      dialect.constant(load->index), ";\n");
    } else {
      const Place place = PlaceOf(shader, *load);
      const std::string texel = load->name + "texel";
      absl::StrAppend(
          &code, dialect.vector, " ", texel, " = ",
          dialect.texel(load->source, shader.inputs[load->source], place),
          ";\nfloat ", load->name, " = ", Lane(texel, place.lane), ";\n");
    }
  }
  absl::StrAppend(&code, "lanes[lane] = ", shader.result, ";\n}\n}\n");
  return absl::StrReplaceAll(code, dialect.words);
}

// OpenCL's arrays are typed as integers; see plugin/cl_session.cc.
std::string ClCode(const ScalarShader& shader, bool gives_array) {
  const Dialect dialect{
      [](int input, const ScalarShader::Input& in, const Place& at) {
        if (in.array) {
          return StrCat("as_float4(args.src_", input, ".Read(", at.x, "))");
        }
        return StrCat("args.src_", input, ".Read<float>(", at.x, ", ", at.y,
                      ", ", at.slice, in.layout.b > 1 ? ", " + at.batch : "",
                      ")");
      },
      [](const std::string& index) {
        return StrCat("args.constants.Read(", index, ")");
      },
      "float4",
      {{"TO_FLOAT", "(float)"},
       {"TO_INT", "(int)"},
       {"TO_UINT", "(uint)"},
       {"FABS", "fabs"}}};
  const gpu::BHWC& out = shader.output;
  return StrCat(
      "MAIN_FUNCTION($0) {\nint column = GLOBAL_ID_0;\nint out_b = column % ",
      out.b, ";\nint out_x = column / ", out.b,
      ";\nint out_y = GLOBAL_ID_1;\nint out_s = GLOBAL_ID_2;\nif (out_x >= ",
      out.w, " || out_y >= ", out.h, " || out_s * 4 >= ", out.c, ") return;\n",
      TexelCode(shader, dialect),
      gives_array ? "int4 result = as_int4(" : "FLT4 result = TO_FLT4(",
      "(float4)(lanes[0], lanes[1], lanes[2], lanes[3]));\n"
      "args.dst_tensor.Write(result, out_x, out_y, out_s",
      out.b > 1 ? ", out_b" : "", ");\n}\n");
}

class GlScalarShader : public gpu::gl::NodeShader {
 public:
  absl::Status GenerateCode(const GenerationContext& context,
                            gpu::gl::GeneratedCode* code) const final {
    const auto& shader = std::any_cast<const ScalarShader&>(context.op_attr);
    const Dialect dialect{
        [](int input, const ScalarShader::Input& in, const Place& at) {
          return StrCat("$input_data_", input, "[zero + ", at.x,
                        in.array ? "" : StrCat(", ", at.y, ", ", at.slice),
                        "]$");
        },
        [](const std::string& index) {
          return StrCat("$constants[zero + ", index, " / 4]$[", index, " % 4]");
        },
        "highp vec4",
        {{"TO_FLOAT", "float"},
         {"TO_INT", "int"},
         {"TO_UINT", "uint"},
         {"FABS", "abs"},
         {"float ", "highp float "}}};
    *code = {};
    if (!shader.constants.empty()) {
      code->objects = {
          {"constants", gpu::gl::MakeReadonlyBuffer(shader.constants)}};
    }
    // NVIDIA's compiler calls an index out of bounds if unrolling a loop makes
    // all of a buffer's indices constant. It cannot see a uniform's value.
    code->parameters = {{"zero", 0}};
    code->source_code = StrCat(
        "{\nint zero = $zero$;\nint out_b = 0;\n"
        "int out_x = gid.x;\nint out_y = gid.y;\nint out_s = gid.z;\n",
        TexelCode(shader, dialect),
        "value_0 = vec4(lanes[0], lanes[1], lanes[2], lanes[3]);\n}\n");
    code->input = gpu::gl::IOStructure::ONLY_DEFINITIONS;
    code->output = gpu::gl::IOStructure::AUTO;
    return absl::OkStatus();
  }
};

}  // namespace
}  // namespace forge

namespace tflite::gpu {

absl::Status SelectDefault(const GpuInfo&, const OperationDef& definition,
                           ModelHints, const std::vector<Value*>& inputs,
                           const std::vector<Value*>& outputs, const Node& node,
                           GPUOperationsSubgraph* subgraph) {
  const auto* shader =
      std::any_cast<forge::ScalarShader>(&node.operation.attributes);
  if (!shader) {
    return absl::UnimplementedError("No selector for " + node.operation.type);
  }
  auto operation = std::make_unique<GPUOperation>(definition);
  for (size_t i = 0; i < inputs.size(); ++i) {
    operation->AddSrcTensor(absl::StrCat("src_", i), definition.src_tensors[i]);
  }
  operation->AddDstTensor("dst_tensor", definition.dst_tensors[0]);
  if (!shader->constants.empty()) {
    auto buffer = std::make_unique<BufferDescriptor>();
    buffer->element_type = DataType::FLOAT32;
    buffer->element_size = 1;
    buffer->size = shader->constants.size() * sizeof(float);
    buffer->data.resize(buffer->size);
    std::memcpy(buffer->data.data(), shader->constants.data(), buffer->size);
    operation->args_.AddObject("constants", std::move(buffer));
  }
  operation->code_ = forge::ClCode(
      *shader, definition.dst_tensors[0].GetDataType() == DataType::INT32);
  operation->tensor_to_grid_ = TensorToGrid::kWBToX_HDToY_SToZ;
  *InitSingleOpSubgraph(inputs, outputs, subgraph) = std::move(operation);
  return absl::OkStatus();
}

void gl::RegisterCustomOps(
    absl::flat_hash_map<std::string, std::vector<std::unique_ptr<NodeShader>>>*
        shaders) {
  (*shaders)[forge::kScalarShaderType].push_back(
      std::make_unique<forge::GlScalarShader>());
  (*shaders)[forge::kGlConvolutionType].push_back(forge::NewGlConvolution());
}

}  // namespace tflite::gpu
