#include "component/pull_stream.h"

namespace redisstream {

PullStream::PullStream(Instances& instances, Instance& instance, Subscriber& subscriber)
    : instances_(instances), instance_(instance), subscriber_(subscriber) {
  instance_.streams.insert(this);
  Attach();
}

PullStream::~PullStream() {
  Detach();
  instance_.streams.erase(this);
  instances_.OnStreamEnded(instance_);
}

void PullStream::Open(std::string topic, Metadata metadata) {
  topic_ = std::move(topic);
  metadata_ = std::move(metadata);
  Subscribe();
}

void PullStream::OnAnswer(DeliveryId delivery, const Answer& answer) {
  if (client_ != nullptr) client_->feeds().OnAnswer(id_, delivery, answer);
}

void PullStream::Detach() {
  hold_.reset();
  if (client_ != nullptr) std::exchange(client_, nullptr)->feeds().Unsubscribe(id_);
}

void PullStream::HoldPublishes() {
  if (!hold_) hold_ = instance_.client->HoldPublishes();
}

void PullStream::Attach() {
  if (client_ != nullptr || !instance_.client) return;
  client_ = instance_.client.get();
  HoldPublishes();
  Subscribe();
}

// Each subscription has a new ID, so answers that are owed to an earlier one mean nothing to it.
void PullStream::Subscribe() {
  if (client_ == nullptr || !topic_) return;
  id_ = instances_.NewSubscriberId();
  client_->Subscribe(id_, subscriber_, *topic_, metadata_, std::move(hold_));
}

}  // namespace redisstream
