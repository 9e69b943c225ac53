#include "plugin/handles.h"

#include <deque>
#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "plugin/fork_guard.h"
#include "plugin/messages.h"
#include "plugin/no_throw.h"

namespace forge {
namespace {

// Our runtime's extension (see its patch to core/subgraph.cc): show us graphs
// with dynamic tensors, and wait for one that needs a resize. Others ignore it.
constexpr int64_t kTakesStaticPrefix = int64_t{1} << 40;

constexpr size_t kClosedBeforeReuse = 256;

struct Handle {
  TfLiteDelegate known;
  // Zeros, for the fields that a newer runtime's struct may have.
  void* unknown[8];
};

struct Registry {
  std::mutex mutex;
  std::map<const TfLiteDelegate*, std::shared_ptr<Delegate>> open;
  std::deque<TfLiteDelegate*> closed;
};

// Never destroyed, since callers' own exit handlers may still close handles.
Registry& TheRegistry() {
  static auto* registry = new Registry;
  return *registry;
}

TfLiteStatus Prepare(TfLiteContext* context, TfLiteDelegate* handle) {
  const absl::Status status = NoThrow([&] {
    RETURN_IF_ERROR(CheckNotForked());
    const auto delegate = DelegateBehind(handle);
    if (delegate) return delegate->Apply(context, handle);
    Warn("the delegate has been deleted, so the model runs on the CPU.");
    return absl::OkStatus();
  });
  if (status.ok()) return kTfLiteOk;
  return Fail(context, absl::StrCat("GPU delegate: ", status.message(), "\n"));
}

}  // namespace

TfLiteDelegate* OpenHandle(std::shared_ptr<Delegate> delegate) {
  Registry& registry = TheRegistry();
  std::lock_guard lock(registry.mutex);
  TfLiteDelegate* handle;
  if (registry.closed.size() > kClosedBeforeReuse) {
    handle = registry.closed.front();
    registry.closed.pop_front();
  } else {
    handle = &(new Handle{})->known;
    handle->Prepare = Prepare;
    handle->flags = kTakesStaticPrefix;
  }
  registry.open[handle] = std::move(delegate);
  return handle;
}

std::shared_ptr<Delegate> DelegateBehind(const TfLiteDelegate* handle) {
  Registry& registry = TheRegistry();
  std::lock_guard lock(registry.mutex);
  const auto found = registry.open.find(handle);
  return found == registry.open.end() ? nullptr : found->second;
}

void CloseHandle(TfLiteDelegate* handle) {
  Registry& registry = TheRegistry();
  std::lock_guard lock(registry.mutex);
  if (registry.open.erase(handle)) registry.closed.push_back(handle);
}

}  // namespace forge
