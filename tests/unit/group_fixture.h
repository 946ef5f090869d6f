// What the tests of redisstream/group share. Entries are numbered by their IDs' milliseconds.
#pragma once

#include <gmock/gmock.h>

#include <map>

#include "redisstream/group/member.h"

namespace redisstream {

using testing::ElementsAre;
using testing::IsEmpty;

inline constexpr SubscriberId kFirst{1};
inline constexpr SubscriberId kSecond{2};
inline const Error kLost{ErrorKind::kUnanswered, "lost"};

inline Entry EntryOf(std::uint64_t number) { return {{number, 0}, {"data", {}}, ""}; }

inline std::vector<Entry> EntriesOf(std::initializer_list<std::uint64_t> numbers) {
  std::vector<Entry> entries;
  for (const std::uint64_t number : numbers) entries.push_back(EntryOf(number));
  return entries;
}

// Writes commands out as short texts, and remembers the latest of each kind.
class Transcript {
 public:
  std::vector<std::string> Drain(Commands& commands) {
    std::vector<std::string> texts;
    for (const Command& command : std::exchange(commands, {})) {
      latest_.insert_or_assign(command.index(), command);
      texts.push_back(std::visit([this](const auto& one) { return this->Text(one); }, command));
    }
    return texts;
  }

  template <typename T>
  [[nodiscard]] const T& Latest() const {
    return std::get<T>(latest_.at(Command(T{}).index()));
  }

  // The latest for each entry.
  std::map<std::uint64_t, command::Send> sent;
  std::map<std::uint64_t, command::Record> recorded;

 private:
  static std::string Text(const char* verb, EntryId id) { return verb + std::to_string(id.millis); }
  static std::string Text(const command::Join&) { return "join"; }
  static std::string Text(const command::Sync& sync) {
    if (sync.park_for != kOff) return "park";
    return sync.yield ? "yield" : "sync";
  }
  static std::string Text(const command::Leave&) { return "leave"; }
  static std::string Text(const command::Read& read) {
    return read.block == kOff ? "read" : "block";
  }
  static std::string Text(const command::Watch& watch) { return watch.after ? "watch" : "listen"; }
  static std::string Text(const command::Unwatch&) { return "unwatch"; }
  static std::string Text(const command::CancelRead&) { return "cancel"; }
  static std::string Text(const command::Take&) { return "take"; }
  static std::string Text(const command::Jump&) { return "jump"; }
  static std::string Text(const command::Release&) { return "release"; }
  static std::string Text(const command::Restore&) { return "restore"; }
  static std::string Text(const command::Ack&) { return "xack"; }
  static std::string Text(const command::Bury& bury) { return Text("bury ", bury.entry->id); }
  static std::string Text(const command::NoteInterruptions& note) { return Text("note ", note.id); }
  std::string Text(const command::Record& record) {
    recorded.insert_or_assign(record.id.millis, record);
    return Text(record.keep ? "keep " : "park ", record.id) + " failures " +
           std::to_string(record.failures);
  }
  std::string Text(const command::Send& send) {
    sent[send.entry->id.millis] = send;
    return Text(send.to == kFirst ? "send " : "send-second ", send.entry->id);
  }
  static std::string Text(const command::Report& report) {
    static const std::map<EventKind, const char*> verbs{
        {EventKind::kAcked, "ack "},       {EventKind::kSkipped, "skip "},
        {EventKind::kStale, "stale "},     {EventKind::kLagged, "lag "},
        {EventKind::kGivenUp, "drop "},    {EventKind::kFiltered, "filter "},
        {EventKind::kStuck, "stuck "},     {EventKind::kRetried, "retried "},
        {EventKind::kTrimmed, "trimmed "}, {EventKind::kDeadLettered, "dead "},
        {EventKind::kPaused, "paused"},    {EventKind::kResumed, "resumed"},
        {EventKind::kWarning, "warning"},  {EventKind::kKeysFull, "keys full"}};
    return report.id ? Text(verbs.at(report.kind), *report.id) : verbs.at(report.kind);
  }
  static std::string Text(command::Announce announcement) {
    static const std::vector<std::string> names{"opened", "active", "standing by", "closed"};
    return names.at(static_cast<std::size_t>(announcement));
  }

  std::map<std::size_t, Command> latest_;
};

// A group's ledger, and what it works with.
class GroupParts {
 protected:
  GroupParts() { settings_.group = "group"; }

  Settings settings_;
  Commands commands_;
  Policy policy_{settings_, "topic"};
  Acks acks_{commands_};
  Recorder recorder_{commands_};
  Ledger ledger_{policy_, acks_, recorder_, commands_};
  DaprdTraits daprd_;
  TimePoint now_ = TimePoint() + 1000h;
};

// A durable group, with a transcript of its commands.
class GroupTest : public testing::Test, protected GroupParts {
 protected:
  GroupTest() {
    settings_.back_off = {1s};
    policy_.SetDurable(true);
  }

  std::vector<std::string> Said() { return transcript_.Drain(commands_); }

  Transcript transcript_;
};

}  // namespace redisstream
