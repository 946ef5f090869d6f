#pragma once

#include <optional>
#include <set>
#include <string>

#include "redisstream/model/event.h"
#include "redisstream/model/settings.h"

namespace redisstream {

// Recognises Dapr's transactional outbox, and chooses its settings.
//
// daprd publishes a transaction's events to an internal topic, <namespace><appID><topic>outbox, and
// forwards each from there once it sees that the transaction was committed. It subscribes to that
// topic with no metadata, so a user cannot give it settings, and the Component's may drop messages.
// Nothing but the name marks the topic.
class Outbox {
 public:
  // `settings` must outlive it. `app_id` is daprd's, or empty if that is unknown.
  Outbox(const Settings& settings, std::string app_id, Reporter report);

  // If this is daprd's subscription to an outbox, the metadata to use in place of `given`.
  std::optional<Metadata> OnSubscribe(const std::string& topic, const Metadata& given);

  // A daprd whose app is not up yet publishes to an outbox without having subscribed to it.
  void OnPublish(const std::string& topic, const Message& message);

  // The origin to store with a message, by which noLocal leaves it out. Empty for none.
  [[nodiscard]] std::string OriginOn(const std::string& topic) const;

  // The retention that this instance wants for a topic.
  [[nodiscard]] const UpkeepSettings& LimitsOn(const std::string& topic) const;

 private:
  [[nodiscard]] bool HasOutboxName(std::string_view topic) const;

  const Settings& settings_;
  const std::string app_id_;
  const Reporter report_;
  UpkeepSettings limits_;
  std::set<std::string> topics_;  // The outboxes seen so far.
};

}  // namespace redisstream
