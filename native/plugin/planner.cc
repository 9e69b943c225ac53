#include "plugin/planner.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plugin/no_throw.h"

namespace forge {
namespace {

using KernelOr = absl::StatusOr<std::unique_ptr<GpuKernel>>;

// A shader error ends with the whole shader.
std::string Brief(const absl::Status& status) {
  const std::string_view text = status.message();
  return std::string(absl::StripAsciiWhitespace(
      text.substr(0, text.find("\nProblem shader is:"))));
}

// Vivante's OpenCL compiler is reported to reject upstream's fp16 kernels, and
// its fp16 to be no faster, so there only precision=fp16 asks for them.
bool TriesFp16(Precision precision, const DeviceInfo& device) {
  const bool vivante = absl::StrContains(
      absl::AsciiStrToLower(device.name + device.driver), "vivante");
  return device.has_fp16 &&
         (precision == Precision::kFp16 ||
          (precision == Precision::kFp16Allowed && !vivante));
}

std::vector<int> Sorted(std::vector<int> ops) {
  absl::c_sort(ops);
  return ops;
}

class Planner {
 public:
  Planner(const ModelView& model, const Options& options, GpuSearch& devices)
      : model_(model), options_(options), devices_(devices) {}

  absl::StatusOr<Plan> Run() && {
    plan_.declined = DeclineUnsupported(model_, options_.allow_quantized);
    // Each round either builds every chosen partition or declines some op.
    while (true) {
      const auto chosen = Choose();
      if (!chosen.ok()) return chosen.status();
      if (absl::c_all_of(*chosen, [this](auto& p) { return Settle(p); })) {
        Keep(*chosen);
        return std::move(plan_);
      }
    }
  }

 private:
  // The largest partitions of the ops that are still candidates.
  absl::StatusOr<std::vector<Partition>> Choose() const {
    std::vector<int> ops;
    for (const int op : model_.ops()) {
      if (!plan_.declined.count(op)) ops.push_back(op);
    }
    // With no op on the CPU, only an output can need the decoded weights.
    if (plan_.declined.empty() && !ops.empty()) {
      std::vector<int> all = ops;
      absl::c_copy(model_.weight_decoders(), std::back_inserter(all));
      const auto whole = model_.Group(all);
      if (whole.ok() && whole->size() == 1 && !GivesWeights(whole->front())) {
        return whole;
      }
    }
    auto partitions = model_.Group(ops);
    while (partitions.ok() &&
           partitions->size() > static_cast<size_t>(options_.max_partitions)) {
      absl::c_stable_sort(*partitions, [](auto& a, auto& b) {
        return a.ops.size() > b.ops.size();
      });
      // Leaving some out may regroup the rest, so ask again.
      ops.clear();
      for (int i = 0; i < options_.max_partitions; ++i) {
        absl::c_copy((*partitions)[i].ops, std::back_inserter(ops));
      }
      partitions = model_.Group(ops);
    }
    return partitions;
  }

  bool GivesWeights(const Partition& partition) const {
    return absl::c_any_of(model_.weight_decoders(), [&](int op) {
      const int decoded = model_.At(op).node->outputs->data[0];
      return absl::c_linear_search(partition.outputs, decoded);
    });
  }

  // Builds `partition`, or else declines the ops that stand in the way.
  bool Settle(const Partition& partition) {
    const std::vector<int> key = Sorted(partition.ops);
    if (plan_.kernels.count(key)) return true;
    std::vector<std::string> retries;
    KernelOr kernel = BuildAnywhere(partition, options_, retries);
    if (kernel.ok()) {
      plan_.kernels[key] = std::move(*kernel);
      absl::c_move(retries, std::back_inserter(plan_.retries));
      return true;
    }
    std::vector<int> ops;
    absl::c_copy_if(key, std::back_inserter(ops), [this](int op) {
      return !absl::c_linear_search(model_.weight_decoders(), op);
    });
    if (ops.size() == 1 || !DeclineFailingAlone(ops)) {
      for (const int op : ops) plan_.declined[op] = Brief(kernel.status());
    }
    return false;
  }

  bool DeclineFailingAlone(const std::vector<int>& ops) {
    Options trial = options_;
    trial.precision = Precision::kFp32;
    trial.cache_dir.clear();
    const size_t before = plan_.declined.size();
    for (const int op : ops) {
      const auto alone = model_.Group({op});
      if (!alone.ok() || alone->empty()) continue;
      std::vector<std::string> unreported;
      const auto kernel = BuildAnywhere(alone->front(), trial, unreported);
      if (!kernel.ok()) plan_.declined[op] = Brief(kernel.status());
    }
    return plan_.declined.size() > before;
  }

  // Tries each device, in fp16 if that is wanted and then in fp32.
  KernelOr BuildAnywhere(const Partition& partition, const Options& options,
                         std::vector<std::string>& failures) {
    for (size_t i = 0; const Device* device = devices_.At(i); ++i) {
      for (const bool fp16 : {true, false}) {
        if (fp16 && !TriesFp16(options.precision, device->info())) continue;
        KernelOr kernel = NoThrow([&] {
          return GpuKernel::Build(model_, partition, options, *device, fp16);
        });
        if (kernel.ok()) {
          for (std::string& failure : failures) {
            absl::StrAppend(&failure, "\nRetried with ", Route(*device, fp16),
                            ", which worked.");
          }
          return kernel;
        }
        failures.push_back(absl::StrCat("building with ", Route(*device, fp16),
                                        " failed: ", Brief(kernel.status())));
      }
    }
    return absl::UnavailableError(absl::StrJoin(failures, "; "));
  }

  static std::string Route(const Device& device, bool fp16) {
    return absl::StrCat(
        device.info().backend == Backend::kCl ? "OpenCL" : "OpenGL ES", " in ",
        fp16 ? "fp16" : "fp32");
  }

  // Drops kernels from earlier rounds, and explains the ops left over.
  void Keep(const std::vector<Partition>& chosen) {
    auto built = std::exchange(plan_.kernels, {});
    std::set<int> taken;
    for (const Partition& partition : chosen) {
      plan_.kernels.insert(built.extract(Sorted(partition.ops)));
      taken.insert(partition.ops.begin(), partition.ops.end());
    }
    for (const int op : model_.ops()) {
      if (taken.count(op)) continue;
      plan_.declined.emplace(
          op, absl::StrCat("not among the ", options_.max_partitions,
                           " largest partitions (max_delegated_partitions)"));
    }
  }

  const ModelView& model_;
  const Options& options_;
  GpuSearch& devices_;
  Plan plan_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const ModelView& model, const Options& options,
                              GpuSearch& devices) {
  return Planner(model, options, devices).Run();
}

}  // namespace forge
