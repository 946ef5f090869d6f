#include "redisstream/client.h"

#include "redisstream/role_event.h"
#include "redisstream/store/probe.h"

namespace redisstream {
namespace {

constexpr Millis kPublishLimit = 3500ms;  // Feeds take less, and publish their role as they close.
constexpr Millis kResignLimit = 500ms;

}  // namespace

Result<std::unique_ptr<Client>> Client::Create(Loop& loop, MemoryBudget& budget,
                                               std::shared_ptr<Networks> networks,
                                               const Reporter& report, Settings settings,
                                               std::string member, Owner owner) {
  auto router = Router::Create(loop, settings, report, std::move(networks));
  if (!router.ok()) return router.error();
  return std::unique_ptr<Client>(new Client(loop, budget, report, std::move(settings),
                                            std::move(member), std::move(owner),
                                            std::move(*router)));
}

Client::Client(Loop& loop, MemoryBudget& budget, const Reporter& report, Settings settings,
               std::string member, Owner owner, std::unique_ptr<Router> router)
    : budget_(budget),
      settings_(std::move(settings)),
      component_(owner.component.empty() ? report.scope().component : owner.component),
      outbox_(settings_, std::move(owner.app_id), report),
      router_(std::move(router)),
      backend_{loop, *router_, report},
      gate_(loop),
      feeds_(backend_, settings_, budget, std::move(member),
             {.opened = [this](const Scope& feed) { upkeep_->FeedOpened(feed.topic, feed.group); },
              .closed = [this](const std::string& topic) { upkeep_->FeedClosed(topic); },
              .answered = [this](const std::string& topic) { upkeep_->ReadFrom(topic); },
              .buried = [this](const std::string& stream) { upkeep_->BuriedIn(stream); },
              .role = [this](const Feed& feed, bool active) { AnnounceRole(feed, active); },
              .emptied = [this] { ContinueClosing(); }}),
      close_timer_(loop,
                   [this] { resigning_ ? std::exchange(closed_, {})() : publisher_->Abandon(); }) {}

void Client::Connect(TimePoint deadline, Callback<Ok> done) {
  Probe(backend_, deadline, std::move(done));
}

void Client::Start() {
  upkeep_ =
      std::make_unique<Upkeep>(backend_, settings_, std::bind_front(&Outbox::LimitsOn, &outbox_));
  publisher_ = std::make_unique<Publisher>(backend_, settings_, gate_, outbox_, *upkeep_, budget_,
                                           [this] { ContinueClosing(); });
}

void Client::Ping(Millis limit, Callback<Ok> done) {
  const std::uint64_t number = ++pings_sent_;
  const auto finish = [this, number, done = std::move(done)](const Status& status) {
    if (pings_.erase(number) == 0) return;
    done(status);
    ContinueClosing();
  };
  const auto time_out = [finish] {
    finish(Error{ErrorKind::kUnanswered, "Redis does not answer"});
  };
  pings_.try_emplace(number, backend_.loop, time_out).first->second.After(limit);
  // The earlier deadline lets a failure to connect give its cause.
  redisstream::Ping(backend_, Clock::now() + limit * 3 / 4, finish);
}

// The publisher reports a failure.
void Client::AnnounceRole(const Feed& feed, bool active) {
  const std::string& topic = feed.settings().active_change_topic;
  if (topic.empty()) return;
  Scope scope = feed.report().scope();
  scope.component = component_;
  publisher_->Publish(topic, {RoleEvent(scope, feed.member(), active, topic)},
                      [](const Status&) {});
}

void Client::Close(std::function<void()> closed) {
  closed_ = std::move(closed);
  close_timer_.After(kPublishLimit);
  feeds_.UnsubscribeAll();
  ContinueClosing();
}

void Client::ContinueClosing() {
  const bool idle = feeds_.empty() && publisher_->idle() && pings_.empty();
  if (!closed_ || !idle || std::exchange(resigning_, true)) return;
  close_timer_.After(kResignLimit);
  upkeep_->Resign(lifetime_.Bind([this](const Status& /*lapses_anyway*/) {
    if (closed_) close_timer_.After(0ms);
  }));
}

}  // namespace redisstream
