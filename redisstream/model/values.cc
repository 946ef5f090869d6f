#include "redisstream/model/values.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

struct Unit {
  std::string_view name;
  double millis;
};

constexpr std::array<Unit, 9> kUnits{{{"d", 86'400'000},
                                      {"h", 3'600'000},
                                      {"m", 60'000},
                                      {"s", 1000},
                                      {"ms", 1},
                                      {"us", 1e-3},
                                      {"µs", 1e-3},
                                      {"μs", 1e-3},
                                      {"ns", 1e-6}}};
constexpr double kLongestMillis = 100 * 365.25 * 86'400'000;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kDecimal = "0123456789.";

std::string_view TakeUpTo(std::string_view& text, std::size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<double> SumOfUnits(std::string_view text) {
  double total = 0;
  do {
    const std::string_view number = TakeUpTo(text, text.find_first_not_of(kDecimal));
    const std::string_view name = TakeUpTo(text, text.find_first_of(kDecimal));
    double amount = 0;
    const auto read = std::from_chars(number.begin(), number.end(), amount);
    const auto* unit =
        std::find_if(kUnits.begin(), kUnits.end(), [&](const Unit& u) { return u.name == name; });
    if (read.ec != std::errc{} || read.ptr != number.end() || unit == kUnits.end()) return {};
    total += amount * unit->millis;
  } while (!text.empty());
  return total;
}

// Whether `text` has the form of `shape`, in which 9 stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(), [](char c, char want) {
    return want == '9' ? c >= '0' && c <= '9' : c == want;
  });
}

}  // namespace

std::optional<std::int64_t> ParseInteger(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto read = std::from_chars(text.begin(), text.end(), value);
  if (read.ec != std::errc{} || read.ptr != text.end()) return {};
  return value;
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "on" || word == "off") return word == "on";
  bool value = false;
  return absl::SimpleAtob(word, &value) ? std::optional(value) : std::nullopt;
}

std::optional<Millis> ParseDuration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool bare = text.find_first_not_of(kDigits) == std::string_view::npos;
  const auto total = SumOfUnits(bare ? std::string(text) + "ms" : std::string(text));
  if (!total || *total > kLongestMillis) return {};
  const auto whole = std::max<std::int64_t>(std::llround(*total), *total > 0 ? 1 : 0);
  return Millis(negative ? -whole : whole);
}

std::string FormatDuration(Millis duration) {
  std::int64_t left = duration.count();
  if (left <= 0) return std::to_string(left) + "ms";
  std::string text;
  for (const Unit& unit : kUnits) {
    const auto size = static_cast<std::int64_t>(unit.millis);
    if (size == 0 || left < size) continue;
    text += std::to_string(left / size) + std::string(unit.name);
    left %= size;
  }
  return text;
}

std::optional<std::int64_t> ParseBytes(std::string_view text) {
  const auto amount = ParseInteger(TakeUpTo(text, text.find_first_not_of("-0123456789")));
  const std::string unit = Lower(Trim(text));
  if (!amount || *amount > INT32_MAX || *amount < INT32_MIN) return {};
  if (unit.empty()) return amount;
  if (unit == "ki" || unit == "kib") return *amount * 1024;
  if (unit == "mi" || unit == "mib") return *amount * 1024 * 1024;
  if (unit == "gi" || unit == "gib") return *amount * 1024 * 1024 * 1024;
  return {};
}

std::optional<std::int64_t> ParseTime(std::string_view text) {
  // Abseil takes more than RFC 3339 does, such as "infinite-future" and offsets without minutes.
  constexpr std::string_view kStart = "9999-99-99t99:99:99";
  std::string lower = Lower(text);
  if (!HasShape(lower.substr(0, kStart.size()), kStart)) return {};
  const std::string offset = lower.substr(lower.size() - 6);
  if (!offset.ends_with('z') && !HasShape(offset, "+99:99") && !HasShape(offset, "-99:99"))
    return {};

  // It would also drop the fraction of a leap second.
  constexpr std::size_t kSeconds = kStart.size() - 2;
  const bool leap = lower.substr(kSeconds, 2) == "60";
  if (leap) lower.replace(kSeconds, 2, "59");
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, lower, &time, nullptr)) return {};
  return absl::ToUnixMillis(time) + (leap ? 1000 : 0);
}

std::string FormatTime(std::int64_t unix_millis) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(unix_millis),
                          absl::UTCTimeZone());
}

}  // namespace redisstream
