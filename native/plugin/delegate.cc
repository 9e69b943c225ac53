#include "plugin/delegate.h"

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "plugin/fork_guard.h"
#include "plugin/messages.h"
#include "plugin/no_throw.h"
#include "plugin/planner.h"
#include "plugin/report.h"
#include "tensorflow/lite/array.h"

namespace forge {
namespace {

constexpr size_t kReportsKept = 64;

// The interpreter's init call carries no data of ours, so the kernels wait
// here.
thread_local Plan* being_installed = nullptr;

GpuKernel* KernelOf(TfLiteNode* node) {
  return static_cast<GpuKernel*>(node->user_data);
}

void* InitNode(TfLiteContext*, const char* buffer, size_t) {
  const auto* nodes =
      reinterpret_cast<const TfLiteDelegateParams*>(buffer)->nodes_to_replace;
  std::vector<int> ops(nodes->data, nodes->data + nodes->size);
  absl::c_sort(ops);
  return being_installed->kernels[ops].release();
}

void FreeNode(TfLiteContext*, void* kernel) {
  // A forked child leaves the parent's GPU objects alone.
  if (CheckNotForked().ok()) delete static_cast<GpuKernel*>(kernel);
}

TfLiteStatus PrepareNode(TfLiteContext* context, TfLiteNode* node) {
  if (!KernelOf(node)) {
    return Fail(context, "The interpreter regrouped the GPU delegate's ops.");
  }
  if (!KernelOf(node)->Fits(*context)) {
    return Fail(context,
                "This runtime resized a tensor without applying the GPU "
                "delegate again. Make a new interpreter for the new shape.");
  }
  return kTfLiteOk;
}

TfLiteStatus InvokeNode(TfLiteContext* context, TfLiteNode* node) {
  const absl::Status status = NoThrow([&] {
    RETURN_IF_ERROR(CheckNotForked());
    return KernelOf(node)->Invoke(context);
  });
  if (status.ok()) return kTfLiteOk;
  return Fail(context, absl::StrCat("GPU delegate: ", status.message(), "\n"));
}

// The registration travels by value, and newer runtimes' struct is longer than
// ours. Zeros after it make the fields that we do not know of read as unset.
struct PaddedRegistration {
  TfLiteRegistration known;
  void* unknown[16];
};

TfLiteStatus ReplaceOps(TfLiteContext* context,
                        const TfLiteRegistration& registration,
                        const TfLiteIntArray* ops, TfLiteDelegate* handle) {
  using Replace = TfLiteStatus (*)(TfLiteContext*, PaddedRegistration,
                                   const TfLiteIntArray*, TfLiteDelegate*);
  const auto replace = reinterpret_cast<Replace>(
      reinterpret_cast<void*>(context->ReplaceNodeSubsetsWithDelegateKernels));
  return replace(context, {registration, {}}, ops, handle);
}

absl::Status Install(Plan& plan, TfLiteContext* context,
                     TfLiteDelegate* handle) {
  std::vector<int> ops;
  for (const auto& [partition, kernel] : plan.kernels) {
    absl::c_copy(partition, std::back_inserter(ops));
  }
  TfLiteRegistration registration{InitNode, FreeNode, PrepareNode, InvokeNode};
  registration.custom_name = "TfLiteGpuDelegateV2";
  registration.version = 1;
  being_installed = &plan;
  const absl::Cleanup done = [] { being_installed = nullptr; };
  if (ReplaceOps(context, registration, tflite::BuildTfLiteArray(ops).get(),
                 handle) != kTfLiteOk) {
    return absl::InternalError("The interpreter refused the GPU nodes.");
  }
  return absl::OkStatus();
}

}  // namespace

Delegate::Delegate(Options options)
    : options_(std::move(options)), devices_(options_) {}

absl::Status Delegate::Apply(TfLiteContext* context, TfLiteDelegate* handle) {
  RETURN_IF_ERROR(RequireDevice());
  const ModelView model(context);
  auto plan = MakePlan(model, options_, devices_);
  if (!plan.ok()) return plan.status();

  Remember(context, GraphJson(model, *plan));
  for (const std::string& retry : plan->retries) Warn(retry);
  if (!plan->declined.empty()) {
    const std::string declined = DescribeDeclined(model, *plan);
    if (options_.strict) {
      return absl::FailedPreconditionError("strict=1, and " + declined);
    }
    if (IsNews(declined)) Warn(declined);
  }
  return Install(*plan, context, handle);
}

bool Delegate::IsNews(const std::string& warning) {
  std::lock_guard lock(mutex_);
  return warnings_.insert(warning).second;
}

void Delegate::Remember(const TfLiteContext* context, std::string report) {
  std::lock_guard lock(mutex_);
  // A subgraph comes back after each resize.
  for (auto& [earlier, earlier_report] : reports_) {
    if (earlier != context) continue;
    earlier_report = std::move(report);
    return;
  }
  reports_.emplace_back(context, std::move(report));
  if (reports_.size() > kReportsKept) reports_.pop_front();
}

std::string Delegate::ReportJson() {
  const Device* first_choice = devices_.At(0);
  std::lock_guard lock(mutex_);
  std::vector<std::string> graphs;
  for (const auto& [context, report] : reports_) graphs.push_back(report);
  return DelegateJson(*options_.profile, first_choice, devices_.attempts(),
                      graphs);
}

}  // namespace forge
