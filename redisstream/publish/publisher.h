#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "redisstream/model/cancellation.h"
#include "redisstream/publish/footprint.h"
#include "redisstream/subscription/outbox.h"
#include "redisstream/subscription/publish_gate.h"
#include "redisstream/upkeep/upkeep.h"

namespace redisstream {

class Publisher {
 public:
  // The references must outlive it. `drained` is called whenever the last publish in progress has
  // ended.
  Publisher(Backend& backend, const Settings& settings, PublishGate& gate, Outbox& outbox,
            Upkeep& upkeep, MemoryBudget& budget, std::function<void()> drained);

  // Succeeds only once Redis has confirmed every message. Those without a delay are stored in
  // order, all or none. An error of kind kUnanswered means that they may have been stored.
  // With a duplicateWindow, duplicates are left out, and many messages are stored in several steps.
  // After a cancellation, whatever has not been sent to Redis yet is not sent. `of_bulk` is the
  // metadata of a bulk publish's request.
  void Publish(const std::string& topic, std::vector<Message> messages, Callback<Ok> done,
               Cancellation cancellation = {}, const Metadata& of_bulk = {});

  [[nodiscard]] bool idle() const { return jobs_.empty(); }

  // Fails the publishes in progress, without waiting for Redis.
  void Abandon();

 private:
  struct Job {
    std::string topic;
    Callback<Ok> done;
    TimePoint deadline;
    Cancellation cancellation;
    std::int64_t count = 0;
    std::size_t bytes = 0;  // What it holds of its topic's share.
    std::vector<StoredMessage> now{};
    std::vector<Scheduled> later{};
    bool once = false;         // Some of `now` have an identity.
    std::size_t appended = 0;  // How many of `now` are done.
    std::int64_t repeats = 0;  // Messages that are the same as earlier ones of the job.
  };
  using JobPtr = std::shared_ptr<Job>;

  void WarnOfUnusedKey(const std::string& topic, const std::vector<Message>& messages,
                       const Metadata& of_bulk);
  Status Prepare(std::vector<Message> messages, const Metadata& of_bulk,
                 const MemoryBudget::Share& share, Job& job) const;
  [[nodiscard]] Status CheckSize(const std::string& topic, const Message& message) const;
  void Store(const JobPtr& job);
  void OnStored(const JobPtr& job, EventKind kind, std::int64_t count,
                const Result<std::int64_t>& duplicates);
  void Finish(const JobPtr& job, Status status);

  Backend& backend_;
  const Settings& settings_;
  PublishGate& gate_;
  Outbox& outbox_;
  Upkeep& upkeep_;
  std::function<void()> drained_;
  std::unordered_set<JobPtr> jobs_;
  MemoryBudget::Account account_;
  std::unordered_map<std::string, MemoryBudget::Share> shares_;  // Of topics with jobs.
  bool warned_of_key_ = false;
  Lifetime lifetime_;
};

}  // namespace redisstream
