#include "component/cli/position.h"

#include <absl/strings/strip.h>

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/streams.h"

namespace redisstream::cli {
namespace {

// "15m", "-15m", "now-15m" or "15m ago". A bare number is refused, as it could be a Unix time.
std::optional<Millis> ParseTimeAgo(std::string_view position) {
  const std::string lower = Lower(position);
  absl::string_view rest = lower;
  if (!absl::ConsumePrefix(&rest, "now-") && !absl::ConsumePrefix(&rest, "-")) {
    absl::ConsumeSuffix(&rest, " ago");
  }
  const std::string span(rest);
  if (span.starts_with('-') || span.starts_with('+')) return {};
  if (span.find_first_not_of("0123456789") == std::string::npos) return {};
  return ParseDuration(span);
}

// Entry IDs come from Redis's clock, which need not agree with this machine's.
std::int64_t NowInRedis(Context& context) {
  const auto ask = [&](auto done) { ReadTail(context.backend(), context.arguments.topic, done); };
  return context.Await<Tail>(ask).now;
}

}  // namespace

EntryId CursorAt(Context& context, const std::string& position) {
  if (EqualsIgnoringCase(position, "start") || position == "0") return {};
  if (EqualsIgnoringCase(position, "tail") || position == "$") return GroupAdmin::kTail;
  if (const auto id = EntryId::Parse(position)) return *id;
  if (const auto time = ParseTime(position)) {
    if (*time > NowInRedis(context))
      context.output.Warn(Quoted(position) + " is in the future; check its date and time zone");
    return EntryId::JustBefore(*time);
  }
  if (const auto ago = ParseTimeAgo(position))
    return EntryId::JustBefore(NowInRedis(context) - ago->count());
  throw Failure(Quoted(position) +
                " is no position; expected start, tail, an ID such as 1700000000000-0, a time such "
                "as 2025-01-31T09:00:00Z, or a time ago such as 15m");
}

}  // namespace redisstream::cli
