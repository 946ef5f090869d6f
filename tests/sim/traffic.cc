#include "tests/sim/traffic.h"

#include <span>

#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

using Outcome = Publication::Outcome;

constexpr Millis kLongestPause = 1s;
constexpr int kLargestBurst = 50;

// One message in so many has this nature, in a scenario that has it.
int OddsOf(Nature nature) {
  if (nature == Nature::kFlaky) return 100;
  return nature == Nature::kBad ? 400 : 2500;
}

}  // namespace

void Traffic::RunUntil(TimePoint end) {
  end_ = end;
  const bool silence = scenario_.silences && OneIn(15);
  After(silence ? Between(kLease, 5 * kLease) : Between(0ms, kLongestPause), nullptr, [this, end] {
    if (Now() >= end) return;
    Burst(AnyOf(pods_));
    RunUntil(end);
  });
}

// Where there is a pod that only publishes, it is the last, and no other may.
Pod& Traffic::PublisherFor(Pod& wanted) {
  return pods_.back().role() == Pod::Role::kPublisher ? pods_.back() : wanted;
}

Publication Traffic::Draw(std::size_t topic) const {
  Publication message{.topic = topic};
  for (const Nature nature : scenario_.troublemakers) {
    if (OneIn(OddsOf(nature))) message.nature = nature;
  }
  const int keys = record_.history.topics[topic].keys;
  if (keys > 0 && !OneIn(10)) message.key = Pick(1, keys);
  return message;
}

void Traffic::Burst(Pod& pod) {
  Pod& publisher = PublisherFor(pod);
  if (!publisher.serving()) return;
  const std::size_t topic = Dice()() % record_.history.topics.size();
  const bool bulk = OneIn(2);
  const bool delayed = scenario_.delays && OneIn(8);
  std::vector<Publication> batch;
  for (int left = Pick(1, bulk && !delayed ? kLargestBurst : kLargestBurst / 5); left > 0; --left) {
    batch.push_back(Draw(topic));
    if (delayed) batch.back().delay = ToMillis(Between(1s, 20s));
    if (!bulk || left == 1) Publish(publisher, std::exchange(batch, {}));
  }
}

void Traffic::Probe() {
  for (std::size_t topic = 0; topic < record_.history.topics.size(); ++topic) {
    Publish(PublisherFor(pods_.front()), {{.topic = topic}});
  }
}

void Traffic::Publish(Pod& pod, std::vector<Publication> batch) {
  std::vector<Publication>& messages = record_.history.messages;
  const auto request = std::make_shared<Request>(Request{messages.size(), batch.size()});
  for (Publication& message : batch) {
    message.pod = pod.index();
    message.published = Now();
    messages.push_back(std::move(message));
  }
  Send(pod, request);
  if (scenario_.duplicate_window == kLongWindow) RepeatLater(request);
}

// Through any pod, and whether or not an answer is still to come. Even a confirmed publish is
// repeated at times, as when daprd's own reply is lost.
void Traffic::RepeatLater(const RequestPtr& request) {
  After(Between(5ms, OneIn(2) ? 100ms : kLease), nullptr, [this, request] {
    const Publication& message = record_.history.messages[request->first];
    if (Now() >= std::min(end_, message.published + kLongWindow / 3)) return;
    if (message.outcome == Outcome::kConfirmed && !OneIn(20)) return;
    if (Pod& pod = PublisherFor(AnyOf(pods_)); pod.serving()) Send(pod, request);
    RepeatLater(request);
  });
}

void Traffic::Send(Pod& pod, const RequestPtr& request) {
  History& history = record_.history;
  std::vector<Message> messages;
  for (std::size_t number = request->first; messages.size() < request->count; ++number) {
    Publication& message = history.messages[number];
    Metadata metadata;
    if (message.key > 0) metadata["partitionKey"] = std::to_string(message.key);
    if (message.delay != kOff && !record_.Sabotaged(Sabotage::kNoDelay))
      metadata["deliverAfter"] = std::to_string(message.delay.count());
    if (scenario_.duplicate_window != kOff && !record_.Sabotaged(Sabotage::kNoIdentity))
      metadata["idempotencyKey"] = std::to_string(number);
    messages.push_back({History::Payload(number), std::move(metadata)});
    record_.trace.Note(
        message.topic, number, pod.name(), "published",
        message.key > 0 ? Cat(" under key ", message.key) : "",
        message.delay == kOff ? "" : Cat(" with a delay of ", message.delay.count(), " ms"));
    if (message.outcome == Outcome::kRefused) message.outcome = Outcome::kUnknown;
  }
  ++request->unrefused;
  const auto done = [&history, request](const Status& status) {
    if (!status.ok() && status.error().kind != ErrorKind::kUnanswered) --request->unrefused;
    const Outcome failure = request->unrefused > 0 ? Outcome::kUnknown : Outcome::kRefused;
    for (Publication& message :
         std::span(history.messages).subspan(request->first, request->count)) {
      if (message.outcome == Outcome::kConfirmed) continue;
      message.outcome = status.ok() ? Outcome::kConfirmed : failure;
      message.answered = Now();
    }
  };
  const std::string& topic = history.topics[history.messages[request->first].topic].name;
  pod.client().publisher().Publish(topic, std::move(messages), done);
}

}  // namespace redisstream::sim
