// ruy::CpuInfo, compiled against the cpuinfo that we link.
//
// The copy in Debian's archives reads `cpuinfo_isa` at the offsets of an older
// cpuinfo. With ours it would test the wrong byte, and never find the dot
// product instructions of a Cortex-A55 or A76.
#include <cpuinfo.h>

#include <algorithm>
#include <limits>

#include "ruy/cpuinfo.h"

namespace ruy {
namespace {

constexpr CpuCacheParams kAssumedCaches{32 * 1024, 512 * 1024};

// The outermost cache that one core has to itself, and the outermost of all.
CpuCacheParams CachesOf(const cpuinfo_processor& processor) {
  CpuCacheParams sizes;
  const auto& caches = processor.cache;
  for (const cpuinfo_cache* cache : {caches.l1d, caches.l2, caches.l3}) {
    if (!cache) continue;
    sizes.last_level_cache_size = cache->size;
    if (cache->processor_count <= processor.core->processor_count) {
      sizes.local_cache_size = cache->size;
    }
  }
  if (!sizes.last_level_cache_size) return kAssumedCaches;
  if (!sizes.local_cache_size) {
    sizes.local_cache_size = sizes.last_level_cache_size;
  }
  return sizes;
}

cpuinfo_uarch CurrentCore() {
  const auto* info = cpuinfo_get_uarch(cpuinfo_get_current_uarch_index());
  return info ? info->uarch : cpuinfo_uarch_unknown;
}

}  // namespace

CpuInfo::~CpuInfo() = default;

CpuInfo::InitStatus CpuInfo::Initialize() {
  cache_params_ = kAssumedCaches;
  if (!cpuinfo_initialize()) return InitStatus::kFailed;
  int local = std::numeric_limits<int>::max();
  int last = local;
  for (uint32_t i = 0; i < cpuinfo_get_processors_count(); ++i) {
    const CpuCacheParams sizes = CachesOf(*cpuinfo_get_processor(i));
    local = std::min(local, sizes.local_cache_size);
    last = std::min(last, sizes.last_level_cache_size);
    cache_params_ = {local, last};
  }
  return InitStatus::kInitialized;
}

bool CpuInfo::EnsureInitialized() {
  if (init_status_ == InitStatus::kNotYetAttempted) init_status_ = Initialize();
  return init_status_ == InitStatus::kInitialized;
}

const CpuCacheParams& CpuInfo::CacheParams() {
  EnsureInitialized();
  return cache_params_;
}

bool CpuInfo::NeonDotprod() {
  return EnsureInitialized() && cpuinfo_has_arm_neon_dot();
}

bool CpuInfo::Sse42() {
  return EnsureInitialized() && cpuinfo_has_x86_sse4_2();
}

bool CpuInfo::Avx() { return EnsureInitialized() && cpuinfo_has_x86_avx(); }

bool CpuInfo::Avx2Fma() {
  return Avx() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3();
}

bool CpuInfo::Avx512() {
  return Avx() && cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512dq() &&
         cpuinfo_has_x86_avx512cd() && cpuinfo_has_x86_avx512bw() &&
         cpuinfo_has_x86_avx512vl();
}

bool CpuInfo::AvxVnni() { return Avx() && cpuinfo_has_x86_avx512vnni(); }

bool CpuInfo::CurrentCpuIsA55ish() {
  if (!EnsureInitialized()) return false;
  const cpuinfo_uarch core = CurrentCore();
  return core == cpuinfo_uarch_cortex_a53 || core == cpuinfo_uarch_cortex_a55 ||
         core == cpuinfo_uarch_cortex_a55r0;
}

bool CpuInfo::CurrentCpuIsX1() {
  return EnsureInitialized() && CurrentCore() == cpuinfo_uarch_cortex_x1;
}

}  // namespace ruy
