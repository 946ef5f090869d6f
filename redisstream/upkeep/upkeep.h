#pragma once

#include <map>
#include <memory>

#include "redisstream/store/schedule.h"
#include "redisstream/upkeep/announcer.h"
#include "redisstream/upkeep/janitor.h"
#include "redisstream/upkeep/manager.h"
#include "redisstream/upkeep/stand_in.h"

namespace redisstream {

// One instance's share in looking after streams.
class Upkeep {
 public:
  // `limits_on` gives the retention that we want for a topic.
  Upkeep(Backend& backend, const Settings& settings, Announcer::LimitsOn limits_on);

  void FeedOpened(const std::string& topic, const std::string& group);
  void FeedClosed(const std::string& topic);
  void ReadFrom(const std::string& topic);
  void PublishedTo(const std::string& topic) { announcer_.PublishedTo(topic); }
  void BuriedIn(const std::string& stream) { announcer_.BuriedIn(stream); }

  // Keeps messages in Redis until the manager produces them. Many are stored in several steps, and
  // a failure leaves those of the earlier steps. `done` gets the number of duplicates.
  void ScheduleAll(const std::string& topic, std::vector<Scheduled> messages,
                   const Callback<std::int64_t>& done, const Cancellation& cancellation);

  // Stops standing for manager, and gives up that lease. `done` follows all earlier resignations.
  void Resign(Callback<Ok> done);

  // The topics whose janitor we are.
  [[nodiscard]] std::vector<std::string> TendedTopics() const;
  [[nodiscard]] const Rounds* rounds() const { return manager_ ? manager_->rounds() : nullptr; }

 private:
  struct Subscribed {
    int feeds = 0;
    std::unique_ptr<Janitor> janitor;
  };

  struct Scheduling {
    std::string topic;
    std::vector<Scheduled> messages;
    Callback<std::int64_t> done;
    Cancellation cancellation;
    std::size_t stored = 0;
    std::int64_t duplicates = 0;
  };

  void OnUnmanaged();
  void OnTrimDue(const std::string& topic, std::int64_t due);
  void RegisterAndSchedule(const std::shared_ptr<Scheduling>& job);
  void ScheduleRest(const std::shared_ptr<Scheduling>& job);
  void RegisterScheduled(const std::shared_ptr<Scheduling>& job, NextDue due);

  Backend& backend_;
  const Settings settings_;
  const std::string token_;
  Registry registry_;
  Announcer announcer_;
  std::unique_ptr<Manager> manager_;
  StandIn stand_in_;
  bool janitors_may_sleep_ = false;
  std::map<std::string, Subscribed> subscribed_;
  Lifetime lifetime_;
};

}  // namespace redisstream
