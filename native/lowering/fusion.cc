#include "lowering/fusion.h"

#include <algorithm>

#include "lowering/gl_convolution.h"

namespace forge {
namespace {

using Type = gpu::OperationType;

template <typename Attributes>
Attributes* As(Step* step) {
  return step ? std::any_cast<Attributes>(&step->operation.attributes)
              : nullptr;
}

class Fuser {
 public:
  Fuser(std::vector<Step> steps, const std::vector<gpu::BHWC>& layouts,
        const std::vector<int>& outputs)
      : steps_(std::move(steps)), layouts_(layouts), outputs_(outputs) {}

  std::vector<Step> Run(Backend backend) && {
    Apply(&Fuser::AbsorbPadding);
    // Upstream's OpenCL back end has convolutions tuned for each GPU, and
    // links a sum to them by itself.
    if (backend == Backend::kGl) {
      Apply(&Fuser::UseOwnConvolution);
      Apply(&Fuser::AbsorbSum);
      Apply(&Fuser::AbsorbActivation);
      if (any_sum_absorbed_) Apply(&Fuser::BindIdleAddend);
    }
    Prune();
    return std::move(steps_);
  }

 private:
  void Apply(void (Fuser::*rule)(Step&)) {
    Prune();
    for (Step& step : steps_) (this->*rule)(step);
  }

  void Prune() {
    readers_.assign(layouts_.size(), 0);
    for (const int output : outputs_) ++readers_[output];
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      if (!readers_[step->result]) continue;
      for (const int input : step->inputs) ++readers_[input];
    }
    const auto unread = [&](const Step& step) {
      return !readers_[step.result];
    };
    steps_.erase(std::remove_if(steps_.begin(), steps_.end(), unread),
                 steps_.end());
    makers_.assign(layouts_.size(), nullptr);
    for (Step& step : steps_) makers_[step.result] = &step;
  }

  // A convolution can pad its own input with zeros.
  void AbsorbPadding(Step& step) {
    auto* dense = As<gpu::Convolution2DAttributes>(&step);
    auto* depthwise = As<gpu::DepthwiseConvolution2DAttributes>(&step);
    Step* maker = makers_[step.inputs[0]];
    const auto* pad = As<gpu::PadAttributes>(maker);
    if (!(dense || depthwise) || !pad || pad->prepended.c || pad->appended.c) {
      return;
    }
    gpu::Padding2D& padding = dense ? dense->padding : depthwise->padding;
    padding.prepended.h += pad->prepended.h;
    padding.prepended.w += pad->prepended.w;
    padding.appended.h += pad->appended.h;
    padding.appended.w += pad->appended.w;
    step.inputs = maker->inputs;
  }

  void UseOwnConvolution(Step& step) {
    GlConvolution own;
    if (auto* dense = As<gpu::Convolution2DAttributes>(&step)) {
      own = GlConvolution::From(std::move(*dense));
    } else if (auto* product = As<gpu::FullyConnectedAttributes>(&step)) {
      own.weights = std::move(product->weights);
      own.bias = std::move(product->bias.data);
    } else if (auto* each = As<gpu::DepthwiseConvolution2DAttributes>(&step);
               each && each->weights.shape.o == 1) {
      own = GlConvolution::From(std::move(*each));
      own.depthwise = true;
    } else {
      return;
    }
    step.operation = {kGlConvolutionType, std::move(own)};
  }

  // The convolution moves to the sum's place, where both inputs are ready.
  void AbsorbSum(Step& sum) {
    if (sum.operation.type != ToString(Type::ADD) || sum.inputs.size() != 2) {
      return;
    }
    for (const int side : {1, 0}) {
      Step* maker = makers_[sum.inputs[side]];
      auto* convolution = As<GlConvolution>(maker);
      if (!convolution || convolution->addend >= 0 ||
          readers_[maker->result] != 1) {
        continue;
      }
      const int addend = WithoutExtraChannels(sum.inputs[1 - side]);
      sum.inputs = maker->inputs;
      if (addend != sum.inputs[0]) sum.inputs.push_back(addend);
      convolution->addend = sum.inputs.size() - 1;
      sum.operation = std::move(maker->operation);
      any_sum_absorbed_ = true;
      return;
    }
  }

  // Upstream would not join a PRELU, and would make each limit of a RELU a
  // shader of its own.
  void AbsorbActivation(Step& step) {
    Step* maker = makers_[step.inputs[0]];
    auto* convolution = As<GlConvolution>(maker);
    if (!convolution || !convolution->slopes.empty() ||
        readers_[maker->result] != 1) {
      return;
    }
    if (const auto* prelu = As<gpu::PReLUAttributes>(&step)) {
      using Slopes = gpu::Tensor<gpu::Linear, gpu::DataType::FLOAT32>;
      convolution->slopes = std::get<Slopes>(prelu->alpha).data;
    } else if (const auto* relu = As<gpu::ReLUAttributes>(&step);
               relu && relu->alpha == 0) {
      convolution->low = 0;
      if (relu->clip)
        convolution->high = std::min(convolution->high, relu->clip);
    } else {
      return;
    }
    step.inputs = maker->inputs;
    step.operation = std::move(maker->operation);
  }

  // With as many buffers, convolutions share a shader whether they add or not.
  // The first step reads an input of the graph, which stays in memory anyway.
  void BindIdleAddend(Step& step) {
    auto* convolution = As<GlConvolution>(&step);
    const int idle = steps_.front().inputs[0];
    if (!convolution || convolution->addend >= 0 || step.inputs[0] == idle) {
      return;
    }
    step.inputs.push_back(idle);
    convolution->addend = 1;
    convolution->addend_is_idle = true;
  }

  // What `value` was before whole texels of zeros were appended to it.
  int WithoutExtraChannels(int value) const {
    const auto* pad = As<gpu::PadAttributes>(makers_[value]);
    if (!pad || pad->prepended != gpu::BHWC(0, 0, 0, 0) || pad->appended.h ||
        pad->appended.w) {
      return value;
    }
    const int source = makers_[value]->inputs[0];
    return layouts_[source].c % 4 == 0 ? source : value;
  }

  std::vector<Step> steps_;
  const std::vector<gpu::BHWC>& layouts_;
  const std::vector<int>& outputs_;
  bool any_sum_absorbed_ = false;
  // For each value, as of the last Prune().
  std::vector<int> readers_;
  std::vector<Step*> makers_;
};

}  // namespace

std::vector<Step> Fuse(std::vector<Step> steps,
                       const std::vector<gpu::BHWC>& layouts,
                       const std::vector<int>& outputs, Backend backend) {
  return Fuser(std::move(steps), layouts, outputs).Run(backend);
}

}  // namespace forge
