#include "tests/sim/traffic.h"

#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

constexpr Millis kLongestPause = 1s;
constexpr int kLargestBurst = 50;

// One message in so many has this nature, in a scenario that has it.
int OddsOf(Nature nature) {
  if (nature == Nature::kFlaky) return 100;
  return nature == Nature::kBad ? 400 : 2500;
}

Publication::Outcome OutcomeOf(const Status& status) {
  if (status.ok()) return Publication::Outcome::kConfirmed;
  return status.error().kind == ErrorKind::kUnanswered ? Publication::Outcome::kUnknown
                                                       : Publication::Outcome::kRefused;
}

}  // namespace

void Traffic::RunUntil(TimePoint end) {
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
  History& history = record_.history;
  const std::size_t topic = batch.front().topic;
  const std::size_t first = history.messages.size();
  std::vector<Message> messages;
  for (Publication& message : batch) {
    const std::size_t number = history.messages.size();
    messages.push_back({History::Payload(number), {}});
    if (message.delay != kOff && !record_.Sabotaged(Sabotage::kNoDelay)) {
      messages.back().metadata["deliverAfter"] = std::to_string(message.delay.count());
    }
    record_.trace.Note(
        topic, number, pod.name(), "published",
        message.delay == kOff ? "" : Cat(" with a delay of ", message.delay.count(), " ms"));
    message.pod = pod.index();
    message.published = Now();
    history.messages.push_back(std::move(message));
  }
  const auto done = [&history, first, end = history.messages.size()](const Status& status) {
    for (std::size_t number = first; number < end; ++number) {
      history.messages[number].outcome = OutcomeOf(status);
      history.messages[number].answered = Now();
    }
  };
  pod.client().publisher().Publish(history.topics[topic].name, std::move(messages), done);
}

}  // namespace redisstream::sim
