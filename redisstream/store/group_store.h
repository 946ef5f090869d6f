#pragma once

#include "redisstream/group/commands.h"
#include "redisstream/group/replies.h"
#include "redisstream/model/gap.h"
#include "redisstream/store/backend.h"
#include "redisstream/store/group_listing.h"
#include "redisstream/store/keys.h"
#include "redisstream/store/script_call.h"

namespace redisstream {

// Sends one member's commands to Redis, and decodes the replies. All but Read and Join are answered
// in the order of the calls. It reports what its scripts skip, claim, or find stale or trimmed.
//
// A script that rests on an old view of the group does nothing, and gives ErrorKind::kOutdated.
class GroupStore {
 public:
  // `settings` must outlive the store. No retry waits longer than `longest_wait`.
  GroupStore(Backend& backend, const std::string& topic, const Settings& settings,
             std::string member, Millis longest_wait);

  [[nodiscard]] const Reporter& report() const { return report_; }

  [[nodiscard]] const TopicKeys& keys() const { return keys_; }

  // It gets a suffix if a sync finds that another process has taken it.
  [[nodiscard]] const std::string& member() const { return identity_->name; }

  // Under `annotate`, `listed` gets the gaps in each reply, just before that reply is handed on.
  using GapsListed = std::function<void(const std::vector<Gap>&)>;
  void OnGapsListed(GapsListed listed) { identity_->gaps_listed = std::move(listed); }

  void Run(const command::Join& join, Callback<Joined> done);
  void Run(const command::Sync& sync, Callback<Standing> done);
  void Run(const command::Leave& leave, Callback<Left> done);
  void Run(const command::Read& read, Lane& lane, Cancellation cancellation, Callback<Batch> done);
  void Run(const command::Take& take, Callback<Taken> done);
  void Run(const command::Jump& jump, Callback<EntryId> done);
  void Run(const command::Release& release, Callback<Released> done);
  void Run(const command::Restore& restore, Callback<Ok> done);
  void Run(const command::Record& record, Callback<Recorded> done);
  void Run(const command::NoteInterruptions& note);
  void Run(const command::Bury& bury, Callback<Ok> done);
  void Run(const command::Ack& ack, Callback<Acked> done);

 private:
  // What replies change. Calls in flight may outlive the store.
  struct Identity {
    std::string first_name;
    std::string name;
    std::string tenure{};         // When our lease was last taken, rather than renewed.
    std::string restoration{};    // When the group was last created, as far as we know.
    std::string other_profile{};  // The peer's that we last warned of.
    GapsListed gaps_listed{};
    std::int64_t listed_after = 0;
    std::optional<ListedGroup> listed{};  // For the next join. Empty words if it was not found.
  };

  [[nodiscard]] ScriptCall Call(std::string_view script) const;
  [[nodiscard]] ScriptCall LeaseCall(std::string_view script,
                                     std::optional<DeliverPolicy> policy) const;
  [[nodiscard]] bool keyed() const { return settings_.subscribe_type == SubscribeType::kKeyShared; }
  template <typename T, typename Decode>
  void Run(ScriptCall& call, Decode decode, Callback<T> done);
  void ReadInScript(const command::Read& read, Cancellation cancellation, Callback<Batch> done);
  void Send(Request request, Callback<Ok> done);

  Backend& backend_;
  const Settings& settings_;
  const Millis longest_wait_;
  const TopicKeys keys_;
  const std::string wake_key_;
  const Reporter report_;
  const std::string token_;
  const std::string profile_;  // The settings that members of one group should agree on.
  std::shared_ptr<Identity> identity_;
  std::uint64_t syncs_ = 0;
};

}  // namespace redisstream
