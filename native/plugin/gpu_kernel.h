// One partition, built for one device.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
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
  static absl::StatusOr<std::unique_ptr<GpuKernel>> Build(
      const ModelView& model, const Partition& partition,
      const Options& options, const Device& device, bool fp16);

  const KernelInfo& info() const { return info_; }

  // The float stand-ins for quantized tensors, which need memory while we run.
  std::vector<int> Temporaries() const;

  absl::Status Invoke(TfLiteContext* context);

 private:
  explicit GpuKernel(KernelInfo info) : info_(info) {}
  absl::StatusOr<tflite::gpu::GraphFloat32> Translate(
      TfLiteContext* context, const Partition& partition, bool allow_quantized);
  absl::Status Describe(const TfLiteContext& context,
                        tflite::gpu::InferenceBuilder& builder) const;

  KernelInfo info_;
  // Tensor indices, in the order of the GPU graph's inputs and outputs.
  std::vector<int64_t> inputs_;
  std::vector<int64_t> outputs_;
  // Quantized tensor to float stand-in, and back.
  absl::flat_hash_map<int, int> stand_ins_;
  std::unique_ptr<Session> session_;
};

}  // namespace forge
