#include "redisstream/subscription/feeds.h"

#include "redisstream/group/policy.h"
#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

// daprd registers a streaming client just after it subscribes, and fails what comes sooner.
constexpr Millis kFirstSendDelay = 10ms;

std::string Refusal(const Error& error) {
  return "this subscription delivers nothing: " + error.message;
}

// A feed may have its own copy of the settings, and a CA bundle alone can take 200 kB.
Settings WithoutLogins(Settings settings) {
  static_cast<TlsSettings&>(settings) = {};
  static_cast<EntraSettings&>(settings) = {};
  static_cast<OidcSettings&>(settings) = {};
  return settings;
}

}  // namespace

Feeds::Feeds(Backend& backend, const Settings& settings, MemoryBudget& budget, std::string member,
             Handlers handlers)
    : backend_(backend),
      settings_(WithoutLogins(settings)),
      member_(std::move(member)),
      handlers_(std::move(handlers)),
      shared_(backend, settings, budget) {}

Result<Settings> Feeds::SettingsFor(const std::string& topic, const Metadata& metadata) {
  if (const Status name = CheckTopicName(topic); !name.ok()) return name.error();
  Warnings warnings;
  Result<Settings> settings = OverrideSettings(settings_, metadata, warnings);
  for (const std::string& warning : warnings) backend_.report.About(topic).Warn(warning);
  if (!settings.ok()) return settings;
  if (settings->group.empty()) return Invalid("consumerID is empty");
  if (settings->dead_letter_stream == topic) {
    if (!Lookup(metadata, "deadLetterStream").empty())
      return Invalid("deadLetterStream is the topic itself");
    settings->dead_letter_stream.clear();  // This reads the Component's dead letters.
  }
  return settings;
}

void Feeds::Subscribe(SubscriberId id, Subscriber& subscriber, const std::string& topic,
                      const Metadata& metadata, std::unique_ptr<PublishGate::Hold> hold,
                      bool outbox) {
  Result<Settings> settings = SettingsFor(topic, metadata);
  const Reporter report = backend_.report.About(topic, settings.ok() ? settings->group : "");
  Subscription& subscription =
      subscriptions_.emplace(id, Subscription{report.scope(), &subscriber}).first->second;
  if (!settings.ok()) return subscription.refusal.Fail(report, Refusal(settings.error()));
  settings->outbox = outbox;
  subscription.terms = {static_cast<std::size_t>(settings->concurrency),
                        settings->processing_timeout, EntryId{}, Clock::now() + kFirstSendDelay};
  hold->Narrow(topic);
  FindStart(subscription, std::move(hold));
  Seat(id, std::move(*settings));
}

void Feeds::FindStart(Subscription& subscription, std::unique_ptr<PublishGate::Hold> hold) {
  const Scope& scope = subscription.scope;
  const Line& line = lines_[scope];
  const Feed* sibling = line.feed ? line.feed.get() : line.closing.get();
  subscription.positioned = false;
  subscription.opening = std::make_unique<Opening>(
      backend_, backend_.report.About(scope.topic, scope.group), std::move(hold),
      sibling != nullptr ? sibling->position() : EntryId{}, [this, &subscription](EntryId start) {
        subscription.terms.start = start;
        subscription.positioned = true;
        AddPositioned(lines_.at(subscription.scope));
        if (!announces_roles_) return;
        ForEach([&](const Feed& feed) {
          if (feed.active() && feed.settings().active_change_topic == subscription.scope.topic) {
            handlers_.role(feed, *feed.active());
          }
        });
      });
}

// Puts a subscription on its line's feed, unless its settings clash with that feed's.
void Feeds::Seat(SubscriberId id, Settings settings) {
  Subscription& subscription = subscriptions_.at(id);
  const Reporter report = backend_.report.About(subscription.scope.topic, subscription.scope.group);
  Line& line = lines_[subscription.scope];
  const Status agreed = line.feed ? CheckSiblings(line.feed->settings(), settings) : Ok{};
  if (!agreed.ok()) {
    line.clashing.emplace(id, std::move(settings));
    return subscription.refusal.Fail(report, Refusal(agreed.error()));
  }
  const bool clashed = !subscription.refusal.cause().empty();
  subscription.refusal.Clear(report);
  // After a long clash, the moment of opening is too far back for a live subscription to start at.
  if (clashed && Clock::now() - subscription.opening->opened() > settings.stale_after)
    FindStart(subscription, nullptr);
  if (!line.feed) line.feed = MakeFeed(subscription.scope.topic, std::move(settings));
  line.subscriptions.insert(id);
}

std::unique_ptr<Feed> Feeds::MakeFeed(const std::string& topic, Settings settings) {
  struct Link {
    const Feed* feed = nullptr;
    bool opened = false;
  };
  announces_roles_ = announces_roles_ || !settings.active_change_topic.empty();
  if (!latest_ || *latest_ != settings) latest_ = std::make_shared<Settings>(std::move(settings));
  const auto link = std::make_shared<Link>();
  Feed::Handlers handlers{
      .opened =
          [this, link] {
            link->opened = true;
            const Scope& scope = link->feed->report().scope();
            handlers_.opened(scope);
            // Earlier dead letters must be kept by today's deadLetterTTL.
            const Settings& terms = link->feed->settings();
            const bool may_be_durable = terms.policy != DeliverPolicy::kLive;
            const std::string stream = DeadLetterStream(terms, scope.topic, may_be_durable);
            if (!stream.empty()) handlers_.buried(stream);
          },
      .role = [this, link](bool active) { handlers_.role(*link->feed, active); },
      .buried = handlers_.buried,
      .closed =
          [this, link] {
            const Scope& scope = link->feed->report().scope();
            if (link->opened) handlers_.closed(scope.topic);
            OnClosed(scope);
          }};
  auto feed =
      std::make_unique<Feed>(backend_, topic, latest_, member_, shared_, std::move(handlers));
  link->feed = feed.get();
  feed->SetPaused(paused_);
  return feed;
}

// In the order of opening, since the first one's start becomes the group's.
void Feeds::AddPositioned(Line& line) {
  if (line.closing) return;
  for (const SubscriberId id : line.subscriptions) {
    Subscription& subscription = subscriptions_.at(id);
    if (!subscription.positioned) return;
    if (std::exchange(subscription.added, true)) continue;
    line.feed->Add(id, *subscription.subscriber, subscription.terms,
                   subscription.opening->opened());
  }
}

void Feeds::Unsubscribe(SubscriberId id) {
  const auto node = subscriptions_.extract(id);
  if (node.empty() || !node.mapped().opening) return;
  Line& line = lines_.at(node.mapped().scope);
  if (line.clashing.erase(id) > 0) return;
  line.subscriptions.erase(id);
  if (!line.subscriptions.empty()) {
    line.feed->Remove(id);
  } else {
    // A feed that still waits for the one before it has not touched Redis.
    if (!line.closing) {
      line.closing = std::move(line.feed);
      line.closing->Close(id);
    }
    line.feed.reset();
    for (auto& [waiting, settings] : std::exchange(line.clashing, {}))
      Seat(waiting, std::move(settings));
  }
  AddPositioned(line);
}

void Feeds::UnsubscribeAll() {
  SetPaused(true);
  // Newest first, so that no clash ends and starts a feed.
  while (!subscriptions_.empty()) Unsubscribe(subscriptions_.rbegin()->first);
}

void Feeds::OnClosed(const Scope& scope) {
  const auto line = lines_.find(scope);
  DestroyLater(backend_.loop, std::move(line->second.closing));
  if (line->second.feed) return AddPositioned(line->second);
  lines_.erase(line);
  if (lines_.empty()) handlers_.emptied();
}

void Feeds::OnAnswer(SubscriberId from, DeliveryId delivery, const Answer& answer) {
  const auto found = subscriptions_.find(from);
  if (found == subscriptions_.end() || !found->second.added) return;
  handlers_.answered(found->second.scope.topic);
  lines_.at(found->second.scope).feed->OnAnswer(from, delivery, answer);
}

void Feeds::SetPaused(bool paused) {
  paused_ = paused;
  for (const auto& [scope, line] : lines_) {
    if (line.feed) line.feed->SetPaused(paused);
  }
}

std::string Feeds::Problem() const {
  for (const auto& [id, subscription] : subscriptions_) {
    std::string problem = subscription.refusal.cause();
    if (problem.empty()) problem = subscription.opening->fault();
    if (problem.empty()) problem = lines_.at(subscription.scope).feed->fault();
    if (!problem.empty()) return "topic " + Quoted(subscription.scope.topic) + ": " + problem;
  }
  return {};
}

void Feeds::ForEach(const std::function<void(const Feed&)>& visit) const {
  for (const auto& [scope, line] : lines_) {
    if (line.feed) visit(*line.feed);
  }
}

}  // namespace redisstream
