#include <algorithm>

#include "component/cli/actions.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/text.h"
#include "redisstream/model/values.h"
#include "redisstream/store/admin_group.h"
#include "redisstream/store/admin_streams.h"
#include "redisstream/store/streams.h"

namespace redisstream::cli {
namespace {

std::string FieldOf(const Entry& letter, std::string_view key) {
  return std::string(Lookup(letter.message.metadata, key));
}

// The dead letters of one topic and group that the arguments select. A stream can hold others too.
class Selection {
 public:
  Selection(Context& context, std::int64_t default_limit)
      : context_(context), settings_(context.GroupSettings()), stream_(context.arguments.stream) {
    const Arguments& arguments = context.arguments;
    if (stream_.empty()) stream_ = DeadLetterStream(settings_, arguments.topic, true);
    limit_ = arguments.limit.empty() ? default_limit : ParseInteger(arguments.limit).value_or(0);
    if (limit_ < 1) throw Failure("--limit takes a number from 1");
    for (const std::string& text : arguments.ids) {
      const auto id = EntryId::Parse(text);
      if (!id) throw Failure("--id: " + Quoted(text) + " is no ID such as 1700000000000-0");
      ids_.insert(*id);
    }
  }

  [[nodiscard]] const std::string& group() const { return settings_.group; }

  // Oldest first. It stops at the stream's present end, as a replayed message can die again.
  void ForEach(const std::function<void(Entry&)>& visit) {
    Backend& backend = context_.backend();
    const EntryId last =
        context_.Await<Tail>([&](auto done) { ReadTail(backend, stream_, done); }).id;
    std::set<EntryId> missing = ids_;
    std::int64_t visited = 0;
    for (EntryId after; after < last;) {
      auto page = context_.Await<std::vector<Entry>>(
          [&](auto done) { ReadPage(backend, stream_, after, last, done); });
      after = page.empty() ? last : page.back().id;
      for (Entry& letter : page) {
        if (!Selects(letter)) continue;
        if (visited++ == limit_) return context_.output.Note("There are more; raise --limit.");
        missing.erase(letter.id);
        visit(letter);
      }
    }
    const std::string where = " of the group " + Quoted(group()) + " in " + Quoted(stream_);
    for (const EntryId id : missing) {
      context_.output.Fail("there is no dead letter " + id.ToString() + where);
    }
    if (visited == 0 && ids_.empty())
      context_.output.Note("There are no dead letters" + where + ".");
  }

  void Remove(const Entry& letter) {
    context_.Await<Ok>(
        [&](auto done) { DeleteEntry(context_.backend(), stream_, letter.id, done); });
  }

 private:
  [[nodiscard]] bool Selects(const Entry& letter) const {
    return FieldOf(letter, kDeadTopic) == Printable(context_.arguments.topic) &&
           FieldOf(letter, kDeadGroup) == Printable(group()) &&
           (ids_.empty() || ids_.contains(letter.id));
  }

  Context& context_;
  const Settings settings_;
  std::string stream_;
  std::set<EntryId> ids_;
  std::int64_t limit_;
};

Table& AddLetterTable(Context& context) {
  std::vector<std::string> columns{"id", "time", "entry_id", "attempts", "bytes", "cause"};
  if (context.arguments.data) columns.emplace_back("data");
  return context.output.AddTable("dead_letters", columns);
}

void AddLetter(Table& table, const Entry& letter, bool with_data) {
  table.rows.push_back(
      {letter.id.ToString(), FormatTime(static_cast<std::int64_t>(letter.id.millis)),
       FieldOf(letter, kDeadEntryId), CellOf(ParseInteger(FieldOf(letter, kDeadAttempts))),
       std::ssize(letter.message.data), FieldOf(letter, kDeadCause)});
  if (with_data) table.rows.back().emplace_back(letter.message.data);
}

void Republish(Context& context, Message message) {
  for (const auto key : {kDeadTopic, kDeadGroup, kDeadEntryId, kDeadAttempts, kDeadCause}) {
    message.metadata.erase(std::string(key));
  }
  const std::vector<StoredMessage> messages{{std::move(message), ""}};
  context.Await<Ok>([&](auto done) {
    Append(context.backend(), context.arguments.topic, messages, {}, {}, done);
  });
}

// What became of the letter's message, or why the letter must stay.
Result<std::string> Replay(Context& context, const GroupAdmin& admin, const Entry& letter) {
  using enum GroupChange::Outcome;
  const auto original = EntryId::Parse(FieldOf(letter, kDeadEntryId));
  if (!original) return Invalid("it does not name its original");
  const Settings& settings = context.settings();
  const bool limited =
      settings.stream_ttl.value_or(kOff) != kOff || settings.max_len.value_or(0) > 0;
  const auto change =
      context.Await<GroupChange>([&](auto done) { admin.Revive(*original, limited, done); });
  switch (change.outcome) {
    case kDone:
      return std::string("replayed");
    case kTrimmed:
      if (!context.arguments.republish) {
        return Invalid("the original was trimmed; --republish sends a copy to every group");
      }
      Republish(context, letter.message);
      return std::string("republished");
    case kInUse:
      return Invalid("a member holds the original; try again");
    case kMayBeTrimmed:
      return Invalid(
          "the group has no member, and streamTTL or maxLenApprox could trim the original before "
          "one comes; start a subscriber first");
    case kUnattended:
      return Invalid("the group is live and has no member, so it would be skipped");
    default:
      return Invalid("the group no longer exists");
  }
}

}  // namespace

void ListDeadLetters(Context& context) {
  Selection selection(context, 100);
  Table& table = AddLetterTable(context);
  selection.ForEach([&](const Entry& letter) { AddLetter(table, letter, context.arguments.data); });
}

void ReplayDeadLetters(Context& context) {
  Selection selection(context, INT64_MAX);
  context.Probe();
  const GroupAdmin admin(context.backend(), context.arguments.topic, selection.group());
  Table& table = context.output.AddTable("dead_letters", {"id", "entry_id", "result"});
  int kept = 0;
  selection.ForEach([&](const Entry& letter) {
    const auto result = Replay(context, admin, letter);
    table.rows.push_back({letter.id.ToString(), FieldOf(letter, kDeadEntryId),
                          result.ok() ? *result : "kept: " + result.error().message});
    if (result.ok()) return selection.Remove(letter);
    ++kept;
  });
  if (kept > 0) context.output.Fail("dead letters that were not replayed: " + std::to_string(kept));
}

void PurgeDeadLetters(Context& context) {
  Selection selection(context, INT64_MAX);
  Table& table = AddLetterTable(context);
  selection.ForEach([&](const Entry& letter) {
    if (context.arguments.yes) selection.Remove(letter);
    AddLetter(table, letter, false);
  });
  if (table.rows.empty()) return;
  context.output.Note(
      (context.arguments.yes ? "Dead letters deleted: " : "Dead letters to delete: ") +
      std::to_string(table.rows.size()) + ".");
  if (!context.arguments.yes) context.output.AskForYes();
}

}  // namespace redisstream::cli
