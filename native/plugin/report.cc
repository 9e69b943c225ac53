#include "plugin/report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace forge {
namespace {

using Members = std::vector<std::pair<std::string_view, std::string>>;

std::string Quoted(std::string_view text) {
  std::string out = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c == '"' || c == '\\') {
      absl::StrAppendFormat(&out, "\\u%04x", c);
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string Object(const Members& members) {
  const auto member = [](std::string* out, const auto& item) {
    absl::StrAppend(out, Quoted(item.first), ":", item.second);
  };
  return absl::StrCat("{", absl::StrJoin(members, ",", member), "}");
}

template <typename Items, typename Format>
std::string Array(const Items& items, Format format) {
  const auto element = [&](std::string* out, const auto& item) {
    absl::StrAppend(out, format(item));
  };
  return absl::StrCat("[", absl::StrJoin(items, ",", element), "]");
}

constexpr auto kAsItIs = [](const auto& item) { return item; };

std::string DeviceJson(const Device& device) {
  const DeviceInfo& info = device.info();
  return Object({{"backend", Quoted(NameOf(info.backend))},
                 {"name", Quoted(info.name)},
                 {"driver", Quoted(info.driver)},
                 {"route", Quoted(info.route)},
                 {"software", info.software ? "true" : "false"}});
}

std::string PartitionJson(const std::vector<int>& ops, const KernelInfo& info) {
  constexpr const char* kCacheUses[] = {"off", "miss", "hit"};
  return Object({{"ops", Array(ops, kAsItIs)},
                 {"device", DeviceJson(*info.device)},
                 {"precision", Quoted(info.fp16 ? "fp16" : "fp32")},
                 {"cache", Quoted(kCacheUses[static_cast<int>(info.cache)])}});
}

}  // namespace

std::string GraphJson(const ModelView& model, const Plan& plan) {
  const auto partition = [](const auto& item) {
    return PartitionJson(item.first, item.second->info());
  };
  const auto declined = [&](const auto& item) {
    return Object({{"index", absl::StrCat(item.first)},
                   {"op", Quoted(model.NameOf(item.first))},
                   {"reason", Quoted(item.second)}});
  };
  const size_t total = model.ops().size();
  return Object({{"total_ops", absl::StrCat(total)},
                 {"gpu_ops", absl::StrCat(total - plan.declined.size())},
                 {"partitions", Array(plan.kernels, partition)},
                 {"declined", Array(plan.declined, declined)},
                 {"retries", Array(plan.retries, Quoted)}});
}

std::string DelegateJson(const Profile& profile, const Device* first_choice,
                         const Attempts& attempts,
                         const std::vector<std::string>& graphs) {
  const auto attempt = [](const Attempt& item) {
    return Object(
        {{"place", Quoted(item.place)}, {"outcome", Quoted(item.outcome)}});
  };
  return Object({{"version", "1"},
                 {"profile", Quoted(profile.name)},
                 {"device", first_choice ? DeviceJson(*first_choice) : "null"},
                 {"passed_over", Array(attempts, attempt)},
                 {"graphs", Array(graphs, kAsItIs)}});
}

std::string DescribeDeclined(const ModelView& model, const Plan& plan) {
  std::map<std::string, std::map<std::string, int>> names_by_reason;
  for (const auto& [op, reason] : plan.declined) {
    ++names_by_reason[reason][model.NameOf(op)];
  }
  std::string text = absl::StrCat(plan.declined.size(), " of ",
                                  model.ops().size(), " ops stay on the CPU:");
  const auto counted = [](std::string* out, const auto& item) {
    absl::StrAppend(out, item.first);
    if (item.second > 1) absl::StrAppend(out, " (", item.second, ")");
  };
  for (const auto& [reason, names] : names_by_reason) {
    absl::StrAppend(&text, "\n  ", absl::StrJoin(names, ", ", counted), ": ",
                    reason);
  }
  return text;
}

}  // namespace forge
