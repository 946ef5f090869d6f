#include <algorithm>

#include "component/cli/actions.h"
#include "redisstream/group/policy.h"
#include "redisstream/model/settings_checks.h"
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

// Whether TOPIC is a stream of dead letters, as an alert names it. An application may also
// subscribe to such a stream, and if it has dead letters of its own from there, then those are
// meant.
bool NamesLetterStream(Context& context) {
  const Arguments& arguments = context.arguments;
  if (!arguments.stream.empty()) return false;
  const auto figures = context.Survey(arguments.topic);
  if (!figures.ok() && IsOutage(figures.error())) throw Failure(figures.error().message);
  if (!figures.ok() || figures->dead_letter_at == 0) return false;
  if (std::ranges::none_of(figures->groups, &GroupFigures::exists)) return true;
  const std::string own = DeadLetterStream(context.GroupSettings(), arguments.topic, true);
  if (own == arguments.topic) return true;
  const auto of_own = context.Survey(own);
  return !of_own.ok() || !of_own->length;
}

// The dead letters of one topic and group that the arguments select. A stream can hold others too.
// With `whole_stream`, TOPIC is that stream, and only a --group narrows the choice.
class Selection {
 public:
  Selection(Context& context, std::int64_t default_limit, bool whole_stream = false)
      : context_(context), whole_stream_(whole_stream), limit_(context.Limit(default_limit)) {
    const Arguments& arguments = context.arguments;
    if (whole_stream) {
      stream_ = arguments.topic;
      group_ = arguments.group;
    } else {
      const Settings settings = context.GroupSettings();
      stream_ = arguments.stream.empty() ? DeadLetterStream(settings, arguments.topic, true)
                                         : arguments.stream;
      group_ = settings.group;
    }
    for (const std::string& text : arguments.ids) {
      const auto id = EntryId::Parse(text);
      if (!id) throw Failure("--id: " + Quoted(text) + " is no ID such as 1700000000000-0");
      ids_.insert(*id);
    }
  }

  [[nodiscard]] const std::string& group() const { return group_; }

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
    if (visited == 0 && !whole_stream_) CheckNames();
    const std::string where =
        (group_.empty() ? "" : " of the group " + Quoted(group_)) + " in " + Quoted(stream_);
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
    return (whole_stream_ || FieldOf(letter, kDeadTopic) == Printable(context_.arguments.topic)) &&
           (group_.empty() || FieldOf(letter, kDeadGroup) == Printable(group_)) &&
           (ids_.empty() || ids_.contains(letter.id));
  }

  // "There are none" would be a false comfort after a mistyped name.
  void CheckNames() {
    const Arguments& arguments = context_.arguments;
    if (!arguments.stream.empty() && !Must(context_.Survey(stream_)).length) {
      throw Failure("there is no stream " + Quoted(stream_));
    }
    if (NamesLetterStream(context_)) {
      throw Failure(Quoted(arguments.topic) +
                    " is a stream of dead letters; name the topic that they came from, and their "
                    "--group. `dead-letters list` on this stream shows both");
    }
    context_.RequireGroup(group_);
  }

  Context& context_;
  const bool whole_stream_;
  const std::int64_t limit_;
  std::string stream_;
  std::string group_;
  std::set<EntryId> ids_;
};

Table& AddLetterTable(Context& context, bool with_origin) {
  std::vector<std::string> columns{"id", "time", "entry_id", "attempts", "bytes", "cause"};
  if (with_origin) columns.insert(columns.begin() + 2, {"topic", "group"});
  if (context.arguments.data) columns.emplace_back("data");
  return context.output.AddTable("dead_letters", columns);
}

void AddLetter(Table& table, const Entry& letter, bool with_origin, bool with_data) {
  std::vector<Cell> row{letter.id.ToString(),
                        FormatTime(static_cast<std::int64_t>(letter.id.millis)),
                        FieldOf(letter, kDeadEntryId),
                        CellOf(ParseInteger(FieldOf(letter, kDeadAttempts))),
                        std::ssize(letter.message.data),
                        FieldOf(letter, kDeadCause)};
  if (with_origin)
    row.insert(row.begin() + 2, {FieldOf(letter, kDeadTopic), FieldOf(letter, kDeadGroup)});
  if (with_data) row.emplace_back(letter.message.data);
  table.rows.push_back(std::move(row));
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
  Must(CheckTopicName(context.arguments.topic));
  const bool whole_stream = NamesLetterStream(context);
  Selection selection(context, 100, whole_stream);
  Table& table = AddLetterTable(context, whole_stream);
  selection.ForEach(
      [&](const Entry& letter) { AddLetter(table, letter, whole_stream, context.arguments.data); });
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
  Table& table = AddLetterTable(context, /*with_origin=*/false);
  selection.ForEach([&](const Entry& letter) {
    if (context.arguments.yes) selection.Remove(letter);
    AddLetter(table, letter, /*with_origin=*/false, /*with_data=*/false);
  });
  if (table.rows.empty()) return;
  context.output.Note(
      (context.arguments.yes ? "Dead letters deleted: " : "Dead letters to delete: ") +
      std::to_string(table.rows.size()) + ".");
  if (!context.arguments.yes) context.output.AskForYes();
}

}  // namespace redisstream::cli
