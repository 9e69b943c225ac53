// Ops that move elements about without changing them.
#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "lowering/host_tensor.h"
#include "lowering/ops.h"
#include "lowering/scalar_shader.h"

namespace forge {
namespace {

using absl::StrCat;

// `dims` as [before, along, after] for one axis.
Dims Around(const Dims& dims, int axis) {
  return {SizeOf({dims.begin(), dims.begin() + axis}), dims[axis],
          SizeOf({dims.begin() + axis + 1, dims.end()})};
}

// The axis of the GPU layout, for dims that Program::KeepsAxes.
gpu::Axis LayoutAxis(int axis, int rank) {
  constexpr gpu::Axis kFromLast[] = {gpu::Axis::CHANNELS, gpu::Axis::WIDTH,
                                     gpu::Axis::HEIGHT, gpu::Axis::BATCH};
  return kFromLast[rank - 1 - axis];
}

Operand Slice(Program& program, const Operand& x, const Dims& begin,
              const Dims& steps, const Dims& sizes) {
  Dims strides = StridesOf(x.dims);
  int offset = 0;
  for (int k = 0; k < x.rank(); ++k) {
    const int last = begin[k] + (sizes[k] - 1) * steps[k];
    Require(sizes[k] > 0 && std::min(begin[k], last) >= 0 &&
                std::max(begin[k], last) < x.dims[k],
            "its slice is empty or out of range");
    offset += begin[k] * strides[k];
    strides[k] *= steps[k];
  }
  return View(program, x, sizes, strides, offset);
}

Operand StridedSlice(OpContext& op) {
  const auto& options = op.Get<TfLiteStridedSliceParams>();
  Require(!options.offset, "its ends are offsets");
  const Operand x = op.In(0, kMovable);
  const Dims begins = op.Integers(1), ends = op.Integers(2);
  const Dims given_steps = op.Integers(3);
  const int given = begins.size();
  Dims begin(x.rank(), 0), steps(x.rank(), 1), sizes = x.dims;
  // Entry `n` of the op's lists is for axis `k` of its input.
  for (int n = 0, k = 0; n < given; ++n) {
    if (options.ellipsis_mask >> n & 1) {
      k = x.rank();
      for (int later = n + 1; later < given; ++later) {
        k -= !(options.new_axis_mask >> later & 1);
      }
      continue;
    }
    if (options.new_axis_mask >> n & 1) continue;
    Require(k >= 0 && k < x.rank(), "it slices more axes than there are");
    const int size = x.dims[k], step = steps[k] = given_steps.at(n);
    Require(step != 0, "a stride is zero");
    const int first = step > 0 ? 0 : size - 1, past = step > 0 ? size : -1;
    const auto resolve = [&](int index) {
      return std::clamp(index < 0 ? index + size : index, std::min(first, past),
                        std::max(first, past));
    };
    begin[k] = options.begin_mask >> n & 1 ? first : resolve(begins[n]);
    const int stop = options.end_mask >> n & 1 ? past : resolve(ends.at(n));
    const bool shrinks = options.shrink_axis_mask >> n & 1;
    Require(!shrinks || step > 0, "it drops an axis that it walks backwards");
    sizes[k] =
        shrinks ? 1 : (stop - begin[k] + step - (step > 0 ? 1 : -1)) / step;
    ++k;
  }
  return Slice(op.program, x, begin, steps, sizes);
}

// SPLIT, SPLIT_V and UNPACK. Each output's size says how much it takes.
void LowerSplit(OpContext& op, int input, int axis) {
  const Operand x = op.In(input, kMovable);
  axis = AxisOf(axis, x.rank());
  Dims begin(x.rank(), 0), sizes = x.dims;
  for (int i = 0; i < op.output_count(); ++i) {
    sizes[axis] = SizeOf(op.OutputDims(i)) / (x.size() / x.dims[axis]);
    op.OutMoved(Slice(op.program, x, begin, Dims(x.rank(), 1), sizes), input,
                i);
    begin[axis] += sizes[axis];
  }
}

void LowerJoin(OpContext& op, int axis, bool new_axis) {
  axis = AxisOf(axis, op.OutputDims().size());
  std::vector<Operand> parts;
  for (int i = 0; i < op.input_count(); ++i) {
    if (SizeOf(DimsOf(op.InputTensor(i))) == 0) continue;
    const Operand part = op.In(i, kMovable);
    Dims dims = part.dims;
    if (new_axis) dims.insert(dims.begin() + axis, 1);
    parts.push_back(op.program.Reshape(part, dims));
  }
  // For uint8, the CPU rescales each part.
  op.Out(Concatenate(op.program, parts, axis), kMovable);
}

// `mirror` is 1 to reflect about the edge element, 0 to repeat it, and -1 to
// fill with `fill`.
Operand Pad(OpContext& op, const Operand& fill, int mirror) {
  Program& program = op.program;
  const Operand x = op.In(0);
  const Dims dims = op.OutputDims(), pads = op.Integers(1);
  Require(!dims.empty() && pads.size() == 2 * dims.size() &&
              absl::c_all_of(pads, [](int pad) { return pad >= 0; }),
          "its padding is negative or misshapen");
  // Upstream copies whole texels, with whatever lies past the last channel.
  const bool whole_texels =
      x.channels() % 4 == 0 || x.channels() == dims.back();
  if (mirror < 0 && fill.constant && fill.constant->front() == 0 &&
      whole_texels && !x.constant && program.KeepsAxes(dims) &&
      program.Layout(dims).b == 1) {
    gpu::PadAttributes attributes;
    attributes.prepended = attributes.appended = gpu::BHWC(0, 0, 0, 0);
    for (int k = 0; k < x.rank(); ++k) {
      attributes.prepended.set(LayoutAxis(k, x.rank()), pads[2 * k]);
      attributes.appended.set(LayoutAxis(k, x.rank()), pads[2 * k + 1]);
    }
    return program.Add(gpu::OperationType::PAD, attributes, {x}, dims);
  }
  ShaderWriter shader(program);
  auto at = shader.Digits("i", dims);
  std::string inside = "true";
  for (int k = 0; k < x.rank(); ++k) {
    if (dims[k] == x.dims[k]) continue;
    const int size = x.dims[k];
    const auto p = at[k] = shader.Int(at[k], " - ", pads[2 * k]);
    if (mirror < 0) {
      absl::StrAppend(&inside, " && ", p, " >= 0 && ", p, " < ", size);
      continue;
    }
    Require(std::max(pads[2 * k], pads[2 * k + 1]) <= size - mirror,
            "it mirrors more than there is");
    at[k] =
        shader.Int(p, " < 0 ? ", mirror - 1, " - ", p, " : ", p, " >= ", size,
                   " ? ", 2 * size - 1 - mirror, " - ", p, " : ", p);
  }
  const auto result = shader.Float(shader.Read(fill, "0"));
  shader.Line("if (", inside, ") {");
  const auto value = shader.Read(x, Dot(at, StridesOf(x.dims)));
  shader.Line(result, " = ", value, ";\n}");
  return shader.Finish(result, dims);
}

Operand Tile(OpContext& op) {
  const Operand x = op.In(0, kMovable);
  const Dims tiled = op.OutputDims(), own = StridesOf(x.dims);
  ShaderWriter shader(op.program);
  auto at = shader.Digits("i", tiled);
  for (int k = 0; k < x.rank(); ++k)
    at[k] = shader.Int(at[k], " % ", x.dims[k]);
  return shader.Finish(shader.Read(x, Dot(at, own)), tiled);
}

Operand Gather(OpContext& op) {
  const auto& options = op.Get<TfLiteGatherParams>();
  const Operand table = op.In(0, kMovable), indices = op.In(1, kInteger);
  const int axis = AxisOf(options.axis, table.rank());
  const int batch_rank =
      options.batch_dims + (options.batch_dims < 0 ? indices.rank() : 0);
  const int batches =
      SizeOf({table.dims.begin(), table.dims.begin() + batch_rank});
  const Dims around = Around(table.dims, axis);
  Require(around[1] <= kLargestWhole, "its table is too long");
  const int picks = indices.size() / batches, rows = around[0] / batches;
  ShaderWriter shader(op.program);
  const auto at = shader.Digits("i", {batches, rows, picks, around[2]});
  const auto pick = shader.Read(indices, Dot({at[0], at[2]}, {picks, 1}));
  // The CPU reports an index that is out of range; a shader can only clamp it.
  const auto row =
      shader.Int("clamp(TO_INT(", pick, "), 0, ", around[1] - 1, ")");
  const Dims strides = StridesOf({batches, rows, around[1], around[2]});
  return shader.Finish(
      shader.Read(table, Dot({at[0], at[1], row, at[3]}, strides)),
      op.OutputDims());
}

Operand OneHot(OpContext& op) {
  const Dims dims = op.OutputDims();
  const Dims around =
      Around(dims, AxisOf(op.Get<TfLiteOneHotParams>().axis, dims.size()));
  Require(around[1] <= kLargestWhole, "its depth is too great");
  ShaderWriter shader(op.program);
  const auto at = shader.Digits("i", around);
  const auto hot =
      shader.Read(op.In(0, kInteger), Dot({at[0], at[2]}, {around[2], 1}));
  const auto on = shader.Read(op.In(2, kFloat), "0");
  const auto off = shader.Read(op.In(3, kFloat), "0");
  return shader.Finish(
      StrCat("(", hot, " == TO_FLOAT(", at[1], ") ? ", on, " : ", off, ")"),
      dims);
}

// Reads `x` as `split`, and writes those axes in `order`.
Operand Shuffle(OpContext& op, const Dims& split, const Dims& order) {
  const Dims own = StridesOf(split);
  Dims dims, strides;
  for (const int axis : order) {
    dims.push_back(split[axis]);
    strides.push_back(own[axis]);
  }
  ShaderWriter shader(op.program);
  const auto index = Dot(shader.Digits("i", dims), strides);
  return shader.Finish(shader.Read(op.In(0, kMovable), index), op.OutputDims());
}

std::optional<Operand> Move(OpContext& op) {
  switch (op.code()) {
    case kTfLiteBuiltinReshape:
    case kTfLiteBuiltinSqueeze:
    case kTfLiteBuiltinExpandDims:
      return op.In(0, kMovable);
    case kTfLiteBuiltinTranspose:
      return Transpose(op.program, op.In(0, kMovable), op.Integers(1));
    case kTfLiteBuiltinSlice: {
      const Operand x = op.In(0, kMovable);
      return Slice(op.program, x, op.Integers(1), Dims(x.rank(), 1),
                   op.OutputDims());
    }
    case kTfLiteBuiltinStridedSlice:
      return StridedSlice(op);
    case kTfLiteBuiltinPad:
    case kTfLiteBuiltinPadv2:
      return Pad(op, op.Has(2) ? op.In(2) : Scalar(0), -1);
    case kTfLiteBuiltinMirrorPad:
      return Pad(op, Scalar(0),
                 op.Get<TfLiteMirrorPaddingParams>().mode ==
                     kTfLiteMirrorPaddingReflect);
    case kTfLiteBuiltinTile:
      return Tile(op);
    case kTfLiteBuiltinGather:
      return Gather(op);
    case kTfLiteBuiltinSpaceToDepth: {
      const int block = op.Get<TfLiteSpaceToDepthParams>().block_size;
      const Dims out = op.OutputDims();
      return Shuffle(op, {out[0] * out[1], block, out[2], out[3] / block},
                     {0, 2, 1, 3});
    }
    case kTfLiteBuiltinDepthToSpace: {
      const int block = op.Get<TfLiteDepthToSpaceParams>().block_size;
      const Dims in = DimsOf(op.InputTensor(0));
      return Shuffle(op, {in[0] * in[1], in[2], block, in[3] / block},
                     {0, 2, 1, 3});
    }
  }
  return std::nullopt;
}

}  // namespace

Operand Concatenate(Program& program, const std::vector<Operand>& parts,
                    int axis) {
  if (parts.size() == 1) return parts[0];
  Dims dims = parts[0].dims;
  dims[axis] = 0;
  std::set<int> values;
  for (const Operand& part : parts) {
    dims[axis] += part.dims[axis];
    if (!part.constant) values.insert(part.value);
  }
  if (values.size() > kMostShaderInputs) {
    const auto middle = parts.begin() + parts.size() / 2;
    return Concatenate(program,
                       {Concatenate(program, {parts.begin(), middle}, axis),
                        Concatenate(program, {middle, parts.end()}, axis)},
                       axis);
  }
  if (values.size() == parts.size() && program.KeepsAxes(dims) &&
      program.Layout(dims).b == 1) {
    gpu::ConcatAttributes attributes;
    attributes.axis = LayoutAxis(axis, dims.size());
    const Operand result =
        program.Add(gpu::OperationType::CONCAT, attributes, parts, dims);
    return Around(dims, axis)[0] == 1 ? program.MadeOf(result, parts) : result;
  }
  ShaderWriter shader(program);
  const auto at = shader.Digits("i", Around(dims, axis));
  const auto result = shader.Float("0.0f");
  int start = 0;
  for (const Operand& part : parts) {
    const Dims around = Around(part.dims, axis);
    const auto along = shader.Int(at[1], " - ", start);
    shader.Line("if (", along, " >= 0 && ", along, " < ", around[1], ") {");
    const auto value =
        shader.Read(part, Dot({at[0], along, at[2]}, StridesOf(around)));
    shader.Line(result, " = ", value, ";\n}");
    start += around[1];
  }
  return shader.Finish(result, dims);
}

Operand View(Program& program, const Operand& x, const Dims& dims,
             const Dims& strides, int offset) {
  bool in_order = offset == 0 && SizeOf(dims) == x.size();
  const Dims plain = StridesOf(dims);
  for (size_t k = 0; k < dims.size(); ++k) {
    in_order &= dims[k] == 1 || strides[k] == plain[k];
  }
  if (in_order) return program.Reshape(x, dims);
  if (x.constant) {
    std::vector<float> values(SizeOf(dims));
    Dims at(dims.size());
    int index = offset;
    for (float& value : values) {
      value = (*x.constant)[index];
      // Counts on, with a carry from each axis that is through.
      for (int k = dims.size() - 1; k >= 0; --k) {
        if (++at[k] < dims[k]) {
          index += strides[k];
          break;
        }
        index -= (std::exchange(at[k], 0) - 1) * strides[k];
      }
    }
    return Constant(dims, std::move(values));
  }
  ShaderWriter shader(program);
  const auto index =
      StrCat(offset, " + ", Dot(shader.Digits("i", dims), strides));
  return shader.Finish(shader.Read(x, index), dims);
}

Operand Transpose(Program& program, const Operand& x, const Dims& order) {
  const Dims own = StridesOf(x.dims);
  Dims dims, strides;
  for (const int axis : order) {
    dims.push_back(x.dims[AxisOf(axis, x.rank())]);
    strides.push_back(own[AxisOf(axis, x.rank())]);
  }
  return View(program, x, dims, strides);
}

bool LowerMovement(OpContext& op) {
  switch (op.code()) {
    case kTfLiteBuiltinSplit:
      LowerSplit(op, 1, op.Integers(0).at(0));
      return true;
    case kTfLiteBuiltinSplitV:
      LowerSplit(op, 0, op.Integers(2).at(0));
      return true;
    case kTfLiteBuiltinUnpack:
      LowerSplit(op, 0, op.Get<TfLiteUnpackParams>().axis);
      return true;
    case kTfLiteBuiltinConcatenation:
      LowerJoin(op, op.Get<TfLiteConcatenationParams>().axis, false);
      return true;
    case kTfLiteBuiltinPack:
      LowerJoin(op, op.Get<TfLitePackParams>().axis, true);
      return true;
    case kTfLiteBuiltinOneHot:
      op.Out(OneHot(op), kFloat);
      return true;
  }
  const auto result = Move(op);
  if (result) op.OutMoved(*result);
  return result.has_value();
}

}  // namespace forge
