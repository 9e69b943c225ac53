#include "plugin/cl_program_store.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "plugin/fields.h"
#include "plugin/kernel_cache.h"

namespace forge {

namespace gpu = tflite::gpu;

ClProgramStore::ClProgramStore(gpu::cl::Environment& environment,
                               const gpu::GpuModel& model,
                               std::string_view serialized)
    : environment_(environment) {
  CacheKey key;
  for (const gpu::GpuNode& node : model.nodes) {
    operations_.push_back(node.gpu_operation.get());
    key.Add(node.gpu_operation->code_);
    key.Add(
        ToString(model.tensors.at(node.outputs[0]).GetBHWCShape().ToShape()));
  }
  fingerprint_ = key.Hex();

  // A copy, since flatbuffers wants it aligned.
  const std::string_view field = TakeField(serialized).value_or("");
  const std::vector<uint8_t> binaries(field.begin(), field.end());
  // What the driver refuses is compiled from its source.
  if (!binaries.empty()) {
    environment.program_cache()
        ->AddSerializedCache(environment.context(), environment.device(),
                             binaries)
        .IgnoreError();
  }
  loaded_ = environment.program_cache()->size();

  if (TakeField(serialized) == fingerprint_ &&
      serialized.size() == operations_.size() * sizeof(gpu::int3)) {
    work_groups_.resize(operations_.size());
    std::memcpy(static_cast<void*>(work_groups_.data()), serialized.data(),
                serialized.size());
  }
}

void ClProgramStore::RestoreWorkGroups() const {
  for (size_t i = 0; i < work_groups_.size(); ++i) {
    operations_[i]->work_group_size_ = work_groups_[i];
    operations_[i]->RecalculateWorkGroupsCount();
  }
}

bool ClProgramStore::changed() const {
  return !has_work_groups() || environment_.program_cache()->size() > loaded_;
}

std::string ClProgramStore::Serialize() const {
  std::vector<uint8_t> binaries;
  environment_.program_cache()
      ->GetSerializedCache(environment_.device(), &binaries)
      .IgnoreError();
  std::string out;
  AppendField(out, {reinterpret_cast<char*>(binaries.data()), binaries.size()});
  AppendField(out, fingerprint_);
  for (const gpu::GPUOperation* operation : operations_) {
    out.append(reinterpret_cast<const char*>(&operation->work_group_size_),
               sizeof(gpu::int3));
  }
  return out;
}

}  // namespace forge
