#include "component/cli/actions.h"
#include "component/cli/event_id.h"
#include "redisstream/model/text.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/admin_streams.h"

namespace redisstream::cli {
namespace {

// An entry that has been trimmed is still pending, but has no body.
std::vector<Cell> PendingRow(Context& context, const PendingPage::Item& item) {
  const auto entry = context.Await<std::optional<Entry>>(
      [&](auto done) { ReadEntry(context.backend(), context.arguments.topic, item.id, done); });
  std::vector<Cell> row{item.id.ToString(),
                        item.holder,
                        item.idle,
                        item.attempts,
                        CellOf(item.due_in),
                        entry ? CellOf(EventIdIn(entry->message.data)) : Cell(),
                        entry ? Cell(std::ssize(entry->message.data)) : Cell()};
  if (context.arguments.data) row.push_back(entry ? Cell(entry->message.data) : Cell());
  return row;
}

}  // namespace

void ListPending(Context& context) {
  const std::int64_t limit = context.Limit(100);
  const std::string group = context.GroupSettings().group;
  const GroupAdmin admin(context.backend(), context.arguments.topic, group);
  Table& holders = context.output.AddTable("holders", {"holder", "kind", "pending"});
  Table& entries = context.output.AddTable(
      "pending", {"id", "holder", "idle_ms", "attempts", "due_in_ms", "event_id", "bytes"});
  if (context.arguments.data) entries.columns.emplace_back("data");

  const auto page_after = [&](EntryId after) {
    return context.Await<PendingPage>([&](auto done) { admin.Pending(after, limit, done); });
  };
  PendingPage page = page_after({});
  if (!page.group_exists) context.RequireGroup(group);
  for (const auto& [name, kind, count] : page.holders) holders.rows.push_back({name, kind, count});
  if (page.entries.empty())
    context.output.Note("Nothing is pending in the group " + Quoted(group) + ".");
  for (; !page.entries.empty(); page = page_after(page.entries.back().id)) {
    for (const PendingPage::Item& item : page.entries) {
      if (std::ssize(entries.rows) == limit)
        return context.output.Note("There are more; raise --limit.");
      entries.rows.push_back(PendingRow(context, item));
    }
  }
}

}  // namespace redisstream::cli
