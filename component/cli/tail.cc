#include <iostream>
#include <thread>

#include "component/cli/actions.h"
#include "component/cli/event_id.h"
#include "component/cli/position.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/admin_streams.h"
#include "redisstream/store/streams.h"

namespace redisstream::cli {
namespace {

constexpr Millis kFollowBlock = 2s;
constexpr Millis kFollowRetry = 500ms;

// False if nobody reads the output any more.
bool PrintEntry(Context& context, const Entry& entry) {
  const Message& message = entry.message;
  std::vector<std::string> columns{"id", "time", "event_id", "bytes", "metadata"};
  std::vector<Cell> cells{entry.id.ToString(),
                          FormatTime(static_cast<std::int64_t>(entry.id.millis)),
                          CellOf(EventIdIn(message.data)), std::ssize(message.data),
                          CellOf(message.metadata.empty() ? "" : EncodeMetadata(message.metadata))};
  if (context.arguments.data) {
    columns.emplace_back("data");
    cells.emplace_back(message.data);
  }
  return context.output.PrintRow(columns, cells, context.arguments.json);
}

// Waits for the entries that follow `after`, through any outage.
std::vector<Entry> AwaitEntries(Context& context, EntryId after) {
  for (bool warned = false;;) {
    auto page = context.Try<std::vector<Entry>>([&](auto done) {
      AwaitPage(context.backend(), context.arguments.topic, after, kFollowBlock, done);
    });
    if (page.ok()) return std::move(*page);
    if (!IsOutage(page.error())) throw Failure(page.error().message);
    if (!std::exchange(warned, true)) context.output.Warn(page.error().message + "; still trying");
    context.output.PrintWarnings(std::cerr);
    std::this_thread::sleep_for(kFollowRetry);
  }
}

}  // namespace

void FollowTopic(Context& context) {
  const Arguments& arguments = context.arguments;
  const std::string& topic = arguments.topic;
  Must(CheckTopicName(topic));
  std::int64_t left = context.Limit(INT64_MAX);
  const std::string usual = arguments.no_follow ? "start" : "tail";
  EntryId after = CursorAt(context, arguments.position.empty() ? usual : arguments.position);
  const EntryId last =
      context.Await<Tail>([&](auto done) { ReadTail(context.backend(), topic, done); }).id;
  if (after == GroupAdmin::kTail) after = last;

  if (arguments.no_follow) {
    context.RequireTopic();
  } else if (!Must(context.Survey(topic), Quoted(topic) + ": ").length) {
    context.output.Warn("there is no stream " + Quoted(topic) + " yet");
  }
  context.output.PrintWarnings(std::cerr);
  if (!arguments.no_follow) std::cerr << "Following " + Quoted(topic) + ". Ctrl-C stops.\n";

  while (!arguments.no_follow || after < last) {
    const auto page = arguments.no_follow ? context.Await<std::vector<Entry>>([&](auto done) {
      ReadPage(context.backend(), topic, after, last, done);
    })
                                          : AwaitEntries(context, after);
    if (page.empty() && arguments.no_follow) return;
    for (const Entry& entry : page) {
      if (!PrintEntry(context, entry) || --left == 0) return;
      after = entry.id;
    }
  }
}

}  // namespace redisstream::cli
