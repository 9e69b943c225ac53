// One partition, built for one device.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "lowering/program.h"
#include "plugin/device.h"
#include "plugin/model_view.h"
#include "plugin/options.h"

namespace forge {

enum class CacheUse { kOff, kMiss, kHit };

struct KernelInfo {
  const Device* device;
  bool fp16;
  CacheUse cache = CacheUse::kOff;
};

// Refers to neither the delegate nor its options, so may outlive them.
class GpuKernel {
 public:
  // Uses fp32 in spite of `fp16` if an op of the partition needs it.
  static absl::StatusOr<std::unique_ptr<GpuKernel>> Build(
      const ModelView& model, const Partition& partition,
      const Options& options, const Device& device, bool fp16);

  const KernelInfo& info() const { return info_; }

  // Whether the tensors still have the shapes that it was built for.
  bool Fits(const TfLiteContext& context) const;
  absl::Status Invoke(TfLiteContext* context);

 private:
  // One input or output tensor.
  struct Port {
    int tensor;
    Dims dims;
    // The tensor as floats, if it is of another type.
    std::vector<float> floats;
  };

  explicit GpuKernel(KernelInfo info) : info_(info) {}
  static Port PortOf(int tensor, const TfLiteContext& context);
  absl::Status RunOnZeros();

  KernelInfo info_;
  std::vector<Port> inputs_;
  std::map<int, Port> outputs_;
  std::vector<Delivery> deliveries_;
  std::unique_ptr<Session> session_;
};

}  // namespace forge
