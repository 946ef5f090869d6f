#include "tests/sim/daprd.h"

#include <array>

#include "tests/sim/dice.h"

namespace redisstream::sim {
namespace {

constexpr Clock::duration kSidecarHop = 200us;
constexpr Millis kSabotageShift = 1s;

// daprd's own texts.
constexpr auto kClosingErrors =
    std::to_array<std::string_view>({"stream closed", "subscription is closed",
                                     R"(no streamer subscribed to pubsub "p" topic "t")"});
constexpr auto kUnreachableErrors =
    std::to_array<std::string_view>({"circuit breaker is open",
                                     "error returned from app channel while sending pub/sub event "
                                     "to app: retriable error occurred: "
                                     "Post \"http://127.0.0.1:3000/orders\": dial tcp "
                                     "127.0.0.1:3000: connect: connection refused"});
constexpr std::string_view kCrashError =
    "error returned from app channel while sending pub/sub event to app: retriable error occurred: "
    "Post \"http://127.0.0.1:3000/orders\": EOF";
constexpr std::string_view kFailureError =
    "retriable error occurred: retriable error returned from app while processing pub/sub event 1, "
    "topic: orders, body: no. status code returned: 500";

}  // namespace

Daprd::Daprd(Record& record, const Scenario& scenario, Process& process, Client& client,
             Task crash_pod)
    : record_(record),
      history_(record.history),
      parallel_(scenario.parallel),
      process_(process),
      client_(client),
      crash_pod_(std::move(crash_pod)),
      app_{scenario.longest_handling} {}

std::size_t Daprd::Open(std::size_t topic) {
  const std::size_t index = history_.subscriptions.size();
  const TimePoint told = record_.Sabotaged(Sabotage::kOpenEarly) ? Now() + kSabotageShift : Now();
  history_.subscriptions.push_back(
      {topic, process_.pod, process_.name, history_.topics[topic].GroupOf(process_.name), told});
  record_.trace.Note(topic, {}, process_.name, "opens s", index);
  Stream& stream = streams_.emplace_back(*this, index);
  if (record_.Sabotaged(Sabotage::kOpenLate)) {
    After(kSabotageShift, &process_, [this, &stream] { Subscribe(stream); });
  } else {
    Subscribe(stream);
  }
  return index;
}

void Daprd::Subscribe(Stream& stream) {
  const Subscription& subscription = history_.subscriptions[stream.subscription];
  if (subscription.closed != kNever) return;
  const Topic& topic = history_.topics[subscription.topic];
  Metadata metadata{{"consumerID", subscription.group},
                    {"deliverPolicy", topic.durable() ? "all" : "live"},
                    {"concurrency", std::to_string(topic.concurrency)}};
  if (topic.kind == Topic::Kind::kOrdered && !record_.Sabotaged(Sabotage::kNoFailover)) {
    metadata["subscribeType"] = "failover";
  }
  if (topic.keys > 0 && !record_.Sabotaged(Sabotage::kNoKeyShared))
    metadata["subscribeType"] = "key_shared";
  if (topic.annotated) metadata["annotate"] = "true";
  if (topic.max_lag != kOff) metadata["maxLag"] = std::to_string(topic.max_lag.count());
  if (topic.jumps) metadata["maxLagAction"] = "jump";
  stream.subscribed = true;
  client_.Subscribe(stream.id(), stream, topic.name, metadata, client_.HoldPublishes());
}

std::vector<std::size_t> Daprd::OpenSubscriptions(std::size_t topic) const {
  std::vector<std::size_t> open;
  for (const Stream& stream : streams_) {
    const Subscription& subscription = history_.subscriptions[stream.subscription];
    if (subscription.topic == topic && subscription.closing == kNever) {
      open.push_back(stream.subscription);
    }
  }
  return open;
}

void Daprd::Close(std::size_t subscription, Clock::duration linger) {
  Subscription& closing = history_.subscriptions[subscription];
  if (closing.closing != kNever) return;
  closing.closing = Now();
  Stream& stream = *std::ranges::find(streams_, subscription, &Stream::subscription);
  if (linger == 0ms) return Unsubscribe(stream);
  record_.trace.Note(closing.topic, {}, process_.name, "begins to close s", subscription);
  After(linger, &process_, [this, &stream] { Unsubscribe(stream); });
}

void Daprd::Pause() {
  paused_ = true;
  for (const Stream& stream : streams_) {
    TimePoint& closing = history_.subscriptions[stream.subscription].closing;
    closing = std::min(closing, Now());
  }
  client_.feeds().SetPaused(true);
}

void Daprd::CloseAll() {
  for (Stream& stream : streams_) Unsubscribe(stream);
}

void Daprd::OnKilled() {
  for (Stream& stream : streams_) MarkClosed(stream, Delivery::End::kKilled);
}

void Daprd::Unsubscribe(Stream& stream) {
  MarkClosed(stream, paused_ ? Delivery::End::kDrained : Delivery::End::kClosed);
  if (std::exchange(stream.subscribed, false)) client_.feeds().Unsubscribe(stream.id());
}

void Daprd::MarkClosed(Stream& stream, Delivery::End end) {
  Subscription& subscription = history_.subscriptions[stream.subscription];
  if (subscription.closed != kNever) return;
  subscription.closing = std::min(subscription.closing, Now());
  subscription.closed = Now();
  record_.trace.Note(subscription.topic, {}, process_.name, "closes s", stream.subscription);
  for (const auto& [delivery, id] : std::exchange(stream.unanswered, {})) {
    history_.deliveries[delivery].ended = Now();
    history_.deliveries[delivery].end = end;
    Note(delivery, "closed without an answer");
  }
  stream.queue.clear();
}

void Daprd::OnDelivery(Stream& stream, const command::Send& send) {
  const Entry& entry = *send.entry;
  const auto message = history_.NumberOf(entry.message.data);
  if (!message) return history_.inventions.push_back(entry.message.data);
  int missed = send.annotations.value_or(Annotations{}).missed;
  if (record_.Sabotaged(Sabotage::kHideMarks)) missed = 0;
  if (record_.Sabotaged(Sabotage::kRaiseMarks) && missed > 0) ++missed;
  const std::size_t delivery = history_.Add({.message = history_.CopyOf(*message, entry.id),
                                             .subscription = stream.subscription,
                                             .id = entry.id,
                                             .sent = Now(),
                                             .missed = missed});
  if (parallel_ || stream.unanswered.empty()) history_.deliveries[delivery].turn = Now();
  Note(delivery, missed == 0 ? "sent" : Cat("sent, with missed ", missed));
  stream.unanswered[delivery] = send.delivery;
  stream.queue.push_back(delivery);
  After(kSidecarHop, &process_, [this, &stream] { Dispatch(stream); });
}

// A serial daprd offers a delivery only when all before it have been answered.
void Daprd::Dispatch(Stream& stream) {
  while (!stream.queue.empty() && (parallel_ || stream.queue.size() == stream.unanswered.size())) {
    const std::size_t delivery = stream.queue.front();
    if (history_.deliveries[delivery].sent + kSidecarHop > Now()) return;
    stream.queue.pop_front();
    Offer(stream, delivery);
  }
}

void Daprd::Offer(Stream& stream, std::size_t delivery) {
  if (!paused_ && history_.subscriptions[stream.subscription].closing != kNever) {
    return TurnAway(stream, delivery, AnyOf(kClosingErrors));
  }
  if (Now() < app_.down_until) return TurnAway(stream, delivery, AnyOf(kUnreachableErrors));
  history_.deliveries[delivery].seen = true;
  const App::Reaction reaction =
      app_.Handle(history_.messages[history_.deliveries[delivery].message]);
  if (reaction.after > 1s) Note(delivery, "hangs");
  After(reaction.after, &process_,
        [this, &stream, delivery, act = reaction.act] { OnReaction(stream, delivery, act); });
}

void Daprd::TurnAway(Stream& stream, std::size_t delivery, std::string_view error) {
  Note(delivery, "never seen");
  if (record_.Sabotaged(Sabotage::kAckUnhandled)) error = "";
  if (record_.Sabotaged(Sabotage::kChargeUnseen)) error = kFailureError;
  Reply(stream, delivery, Delivery::End::kUnseen, error);
}

void Daprd::OnReaction(Stream& stream, std::size_t delivery, App::Act act) {
  if (!stream.unanswered.contains(delivery)) return;
  switch (act) {
    case App::Act::kSucceed:
      Note(delivery, "succeeds");
      Reply(stream, delivery, Delivery::End::kSuccess, "");
      return Dispatch(stream);
    case App::Act::kFail:
      Note(delivery, "fails");
      Reply(stream, delivery, Delivery::End::kFailure, kFailureError);
      return Dispatch(stream);
    case App::Act::kCrash:
      Note(delivery, "crashes the application");
      return CrashApp(Between(200ms, 3s));
    case App::Act::kCrashPod:
      Note(delivery, "crashes the pod");
      return crash_pod_();
  }
}

void Daprd::CrashApp(Clock::duration down_for) {
  app_.down_until = std::max(app_.down_until, Now() + down_for);
  for (Stream& stream : streams_) {
    for (const auto& [delivery, id] : std::map(stream.unanswered)) {
      if (!history_.deliveries[delivery].seen) continue;
      Note(delivery, "dies with the application");
      Reply(stream, delivery, Delivery::End::kCrashed, kCrashError);
    }
    Dispatch(stream);
  }
}

// An empty `error` is a success.
void Daprd::Reply(Stream& stream, std::size_t delivery, Delivery::End end, std::string_view error) {
  history_.deliveries[delivery].ended = Now();
  history_.deliveries[delivery].end = end;
  const DeliveryId id = stream.unanswered.extract(delivery).mapped();
  if (!parallel_ && !stream.queue.empty()) history_.deliveries[stream.queue.front()].turn = Now();
  client_.feeds().OnAnswer(stream.id(), id, error.empty() ? Answer{} : Answer::FromError(error));
}

void Daprd::Note(std::size_t delivery, std::string_view what) {
  const Delivery& about = history_.deliveries[delivery];
  record_.trace.Note(history_.subscriptions[about.subscription].topic, about.message, process_.name,
                     's', about.subscription, ": ", what);
}

}  // namespace redisstream::sim
