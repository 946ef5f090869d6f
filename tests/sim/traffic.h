#pragma once

#include <deque>

#include "tests/sim/pod.h"

namespace redisstream::sim {

// What the applications publish.
class Traffic {
 public:
  Traffic(Record& record, const Scenario& scenario, std::deque<Pod>& pods)
      : record_(record), scenario_(scenario), pods_(pods) {}

  // Publishes bursts at random moments until then.
  void RunUntil(TimePoint end);

  // Some messages on one topic, one by one or in bulk. `pod` sends them if it can publish.
  void Burst(Pod& pod);

  // One harmless message on each topic.
  void Probe();

 private:
  // Messages that an application publishes together, and how that has gone so far.
  struct Request {
    std::size_t first;
    std::size_t count;
    int unrefused = 0;  // Sendings that were confirmed, or may have been stored.
  };
  using RequestPtr = std::shared_ptr<Request>;

  Pod& PublisherFor(Pod& wanted);
  [[nodiscard]] Publication Draw(std::size_t topic) const;
  void Publish(Pod& pod, std::vector<Publication> batch);
  void Send(Pod& pod, const RequestPtr& request);
  void RepeatLater(const RequestPtr& request);

  Record& record_;
  const Scenario& scenario_;
  std::deque<Pod>& pods_;
  TimePoint end_;
};

}  // namespace redisstream::sim
