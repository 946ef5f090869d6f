#include "redisstream/model/settings.h"

#include <algorithm>

#include "redisstream/model/setting.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

bool Names(const Setting& row, std::string_view key) {
  key = Trim(key);
  return EqualsIgnoringCase(row.key, key) ||
         std::any_of(row.aliases.begin(), row.aliases.end(),
                     [&](std::string_view alias) { return EqualsIgnoringCase(alias, key); });
}

// The value for a row. Of several spellings with different values, the documented one wins.
std::string_view ValueFor(const Setting& row, const Metadata& metadata, Warnings& warnings) {
  const auto exact = metadata.find(row.key);
  std::string_view chosen = exact == metadata.end() ? "" : Trim(exact->second);
  for (const auto& [key, raw] : metadata) {
    const std::string_view value = Trim(raw);
    if (value.empty() || !Names(row, key)) continue;
    if (chosen.empty()) chosen = value;
    if (value == chosen) continue;
    warnings.push_back(Quoted(key) + " is ignored, as " + std::string(row.key) + " is also set");
    if (std::string_view(row.key) == "consumerID")
      warnings.back() += "; daprd sets it to the app ID unless you use that very spelling";
  }
  return chosen;
}

Status Apply(const Setting& row, std::string_view value, Settings& settings, Warnings& warnings) {
  Warnings remarks;
  Status status = row.parse(value, settings, remarks);
  const std::string key(row.key);
  for (const std::string& remark : remarks) warnings.push_back(key + ": " += remark);
  if (status.ok()) return status;
  // A URL or a connection string can hold a password.
  const char* password_marks = key == "redisHost" ? "@=?" : "@";
  const bool hidden = row.secret || value.find_first_of(password_marks) != std::string_view::npos;
  return Invalid(key + ": " + (hidden ? "the value" : Quoted(value)) + " is not valid; expected " +
                 status.error().message);
}

Status ApplyAll(const Metadata& metadata, bool subscription, Settings& settings,
                Warnings& warnings) {
  for (const Setting& row : SettingsTable()) {
    const std::string_view value = ValueFor(row, metadata, warnings);
    if (value.empty()) continue;
    if (subscription && !row.per_subscription) {
      if (row.show)
        warnings.push_back(std::string(row.key) + " is ignored: set it on the Component");
    } else if (Status status = Apply(row, value, settings, warnings); !status.ok()) {
      return status;
    }
  }
  return CheckDelivery(metadata, settings, warnings);
}

// Where a name belongs that is ours but no setting, or empty. `key` is in lower case.
std::string_view HomeOf(std::string_view key) {
  for (const std::string_view name :
       {"partitionkey", "idempotencykey", "deliverafter", "deliverat"}) {
    if (key == name) return "give it as metadata of each publish";
  }
  return key == "memorybudget" ? "give the process the flag --memory-budget" : "";
}

// A subscription's metadata also holds daprd's and the application's keys, so only a near miss
// is worth a warning there.
void WarnOfUnknownKeys(const Metadata& metadata, bool subscription, Warnings& warnings) {
  const auto& table = SettingsTable();
  for (const auto& pair : metadata) {
    const std::string key = Lower(pair.first.substr(0, 100));
    if (std::any_of(table.begin(), table.end(), [&](auto& row) { return Names(row, key); }))
      continue;
    if (const std::string_view home = HomeOf(key); !home.empty()) {
      warnings.push_back(Quoted(pair.first) + " is ignored here: " + std::string(home));
      continue;
    }
    const auto distance = [&](const Setting& row) { return EditDistance(key, Lower(row.key)); };
    const Setting& nearest = *std::min_element(
        table.begin(), table.end(), [&](auto& a, auto& b) { return distance(a) < distance(b); });
    if (subscription && distance(nearest) > 2) continue;
    warnings.push_back("unknown key " + Quoted(pair.first) +
                       " is ignored; the nearest known key is " + std::string(nearest.key));
  }
}

}  // namespace

Result<Settings> ParseSettings(const Metadata& metadata, Warnings& warnings) {
  Settings settings;
  WarnOfUnknownKeys(metadata, false, warnings);
  Status status = ApplyAll(metadata, false, settings, warnings);
  if (status.ok()) status = ResolveConnection(settings, warnings);
  if (status.ok()) status = CheckInstance(settings, warnings);
  if (!status.ok()) return status.error();
  return settings;
}

Result<Settings> OverrideSettings(Settings base, const Metadata& metadata, Warnings& warnings) {
  WarnOfUnknownKeys(metadata, true, warnings);
  if (const Status status = ApplyAll(metadata, true, base, warnings); !status.ok()) {
    return status.error();
  }
  return base;
}

std::vector<std::pair<std::string, std::string>> DescribeSettings(const Settings& settings) {
  std::vector<std::pair<std::string, std::string>> described;
  for (const Setting& row : SettingsTable()) {
    const std::string text = row.show ? row.show(settings) : "";
    if (!text.empty()) described.emplace_back(row.key, row.secret ? "(set)" : text);
  }
  return described;
}

Status CheckSiblings(const Settings& first, const Settings& other) {
  for (const Setting& row : SettingsTable()) {
    if (!row.per_subscription || !row.show) continue;
    if (row.key == "concurrency" || row.key == "processingTimeout") continue;
    if (row.key == "deliverPolicy" && first.policy.value_or(DeliverPolicy::kLive) ==
                                          other.policy.value_or(DeliverPolicy::kLive)) {
      continue;
    }
    if (row.show(first) == row.show(other)) continue;
    return Invalid(std::string(row.key) + ": " + Quoted(row.show(other)) + " differs from " +
                   Quoted(row.show(first)) +
                   " of an open subscription to this topic and group; give it its own consumerID");
  }
  return Ok{};
}

}  // namespace redisstream
