#pragma once

#include "component/instances.h"

namespace redisstream {

// One PullMessages call. When a second Init gives its instance a new client, it subscribes anew.
class PullStream {
 public:
  // Publishes are held from here until the subscription has its start.
  PullStream(Instances& instances, Instance& instance, Subscriber& subscriber);
  PullStream(const PullStream&) = delete;
  PullStream& operator=(const PullStream&) = delete;
  ~PullStream();

  void Open(std::string topic, Metadata metadata);
  void OnAnswer(DeliveryId delivery, const Answer& answer);

  // The steps of a change of client: leave the old one, hold the new one's publishes, and subscribe
  // to it once the old one has left its groups.
  void Detach();
  void HoldPublishes();
  void Attach();

 private:
  void Subscribe();

  Instances& instances_;
  Instance& instance_;
  Subscriber& subscriber_;
  std::optional<std::string> topic_;
  Metadata metadata_;
  Client* client_ = nullptr;  // Null while detached.
  SubscriberId id_{};
  std::unique_ptr<PublishGate::Hold> hold_;
};

}  // namespace redisstream
