#pragma once

#include <unordered_set>
#include <vector>

#include "redisstream/model/cancellation.h"
#include "redisstream/subscription/outbox.h"
#include "redisstream/subscription/publish_gate.h"
#include "redisstream/upkeep/upkeep.h"

namespace redisstream {

class Publisher {
 public:
  // The references must outlive it. `drained` is called whenever the last publish in progress has
  // ended.
  Publisher(Backend& backend, const Settings& settings, PublishGate& gate, Outbox& outbox,
            Upkeep& upkeep, std::function<void()> drained);

  // Succeeds only once Redis has confirmed every message. Those without a delay are stored in
  // order, all or none. An error of kind kUnanswered means that they may have been stored.
  // After a cancellation, whatever has not been sent to Redis yet is not sent.
  void Publish(const std::string& topic, std::vector<Message> messages, Callback<Ok> done,
               Cancellation cancellation = {});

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
    std::size_t bytes = 0;
    std::vector<StoredMessage> now{};
    std::vector<Scheduled> later{};
  };
  using JobPtr = std::shared_ptr<Job>;

  Status Prepare(std::vector<Message> messages, Job& job) const;
  void Store(const JobPtr& job);
  void Finish(const JobPtr& job, Status status);

  Backend& backend_;
  const Settings& settings_;
  PublishGate& gate_;
  Outbox& outbox_;
  Upkeep& upkeep_;
  std::function<void()> drained_;
  std::unordered_set<JobPtr> jobs_;
  std::size_t queued_bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace redisstream
