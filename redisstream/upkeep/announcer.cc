#include "redisstream/upkeep/announcer.h"

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr int kIntervalsPerPeriod = 30;
constexpr int kPeriodsValid = 3;  // announce.lua adds a third of this as grace.

// Beyond this many, a topic that we only write to is announced once and not remembered.
constexpr std::size_t kMostTopics = 10'000;

// A topic that we only publish to, with no limit. Announcing it only lets old limits lapse.
bool IsOnlyPublishedTo(const auto& topic, bool has_limits) {
  return !has_limits && !topic.subscribed && !topic.dead_letters;
}

bool IsRefusal(const Error& error) {
  return error.kind == ErrorKind::kDenied || error.kind == ErrorKind::kRejected;
}

}  // namespace

Announcer::Announcer(Backend& backend, Registry& registry, const UpkeepSettings& settings,
                     LimitsOn limits_on, Handlers handlers)
    : backend_(backend),
      registry_(registry),
      settings_(settings),
      limits_on_(std::move(limits_on)),
      handlers_(std::move(handlers)),
      has_limits_(settings.stream_ttl || settings.max_len || settings.trim_acked),
      period_(settings.upkeep_interval * kIntervalsPerPeriod),
      timer_(backend.loop, [this] { AnnounceDue(); }),
      renewals_timer_(backend.loop, [this] { SendRenewals(); }),
      uses_timer_(backend.loop, [this] { SendUses(); }) {}

void Announcer::Subscribed(const std::string& topic, const std::string& group) {
  Topic& known = topics_[topic];
  known.subscribed = true;
  if (has_limits_) {
    known.dead_letters = false;
    known.groups.insert(group);
  }
  AnnounceNow(topic, known);
}

void Announcer::Unsubscribed(const std::string& topic) {
  Topic& known = topics_[topic];
  known.subscribed = false;
  NoteUse(topic);
  if (has_limits_) known.dead_letters = false;
  if (known.due != kNever && !known.dead_letters &&
      (!has_limits_ || topics_.size() > kMostTopics)) {
    topics_.erase(topic);
  }
}

void Announcer::PublishedTo(const std::string& topic) {
  const bool tracked = has_limits_ || topics_.size() < kMostTopics || topics_.contains(topic);
  tracked ? WroteTo(topic, false) : NoteUse(topic);
}

void Announcer::BuriedIn(const std::string& stream) { WroteTo(stream, true); }

// A topic that is written to is announced again within three intervals, in case Redis has lost its
// state. A stream of dead letters gets only deadLetterTTL. So if we have other limits, a stream
// counts as one only while dead letters are all that we have written to it.
void Announcer::WroteTo(const std::string& name, bool dead_letters) {
  const auto [found, added] = topics_.try_emplace(name);
  Topic& topic = found->second;
  const bool before = topic.dead_letters;
  topic.dead_letters = has_limits_ ? dead_letters && (added || before) : dead_letters || before;
  // With our first publish, our limits stop being those of a reader.
  const bool first_publish = has_limits_ && !dead_letters && !std::exchange(topic.published, true);
  if (!added || IsOnlyPublishedTo(topic, has_limits_)) NoteUse(name);  // Listing is news itself.
  if (added || first_publish || topic.dead_letters != before) return AnnounceNow(name, topic);
  if (!std::exchange(topic.written, true) && !IsOnlyPublishedTo(topic, has_limits_))
    AnnounceBy(topic, topic.announced_at + 3 * settings_.upkeep_interval);
}

void Announcer::NoteUse(const std::string& topic) {
  if (used_.empty()) uses_timer_.After(settings_.upkeep_interval);
  if (used_.size() < kMostTopics) used_.insert(topic);
}

// A note that is lost only leaves its topic to wait for its turn.
void Announcer::SendUses() {
  while (!used_.empty()) {
    std::vector<std::string> names;
    while (!used_.empty() && names.size() < kTopicsInAPage)
      names.push_back(std::move(used_.extract(used_.begin()).value()));
    registry_.NoteUse(names, [](const Result<bool>&) {});
  }
}

void Announcer::AnnounceAllAgain() {
  for (auto& [name, topic] : topics_) {
    if (!IsOnlyPublishedTo(topic, has_limits_)) AnnounceBy(topic, Clock::now());
  }
}

void Announcer::AnnounceBy(Topic& topic, TimePoint when) {
  if (topic.due == kNever) return;
  topic.due = std::min(topic.due, when);
  timer_.NoLaterThan(topic.due);
}

// Topics that are nearly due go too, so that the list is not walked once for each.
void Announcer::AnnounceDue() {
  const TimePoint soon = Clock::now() + settings_.upkeep_interval / 2;
  std::erase_if(topics_, [&](const auto& pair) {
    const Topic& topic = pair.second;
    return topic.due <= soon && !topic.written && IsOnlyPublishedTo(topic, has_limits_);
  });
  for (auto& [name, topic] : topics_) {
    topic.due <= soon ? AnnounceNow(name, topic, Occasion::kRenewal)
                      : timer_.NoLaterThan(topic.due);
  }
}

// The topic's state is written before it is registered, so the manager cannot unlist it in between.
// A dead-letter stream may not exist yet, and then gets neither state nor a registration.
void Announcer::AnnounceNow(const std::string& name, Topic& topic, Occasion occasion) {
  topic.due = kNever;
  if (topic.announced_at == TimePoint{}) topic.announced_at = Clock::now();
  topic.written = false;
  const bool dead_letters = topic.dead_letters;
  const bool listed = topic.subscribed || (has_limits_ && !dead_letters);
  std::vector<std::string> limits = LimitsToAnnounce(limits_on_(name));
  std::erase_if(limits, [&](const std::string& limit) {
    return dead_letters && !limit.starts_with("deadLetterTTL:");
  });
  Announce(backend_, name, limits, topic.published ? std::set<std::string>() : topic.groups,
           period_ * kPeriodsValid,
           lifetime_.Bind(
               [this, name, listed, dead_letters, occasion](const Result<Announced>& announced) {
                 if (!announced.ok()) return Fail(name, announced.error());
                 if (const std::optional<std::int64_t> due = announced->trim_due)
                   handlers_.trim_due(name, *due);
                 if (listed || (dead_letters && !announced->empty))
                   return List(name, *announced, occasion);
                 OnAnnounced(name, *announced, true, occasion);
               }));
}

void Announcer::List(const std::string& name, const Announced& announced, Occasion occasion) {
  if (occasion == Occasion::kRenewal) {
    if (to_renew_.empty())
      renewals_timer_.After(std::min<Millis>(settings_.upkeep_interval / 10, 1s));
    to_renew_.insert_or_assign(name, announced);
    if (to_renew_.size() == kTopicsInAPage) SendRenewals();
    return;
  }
  registry_.Register(name, {}, lifetime_.Bind([this, name, announced](const Result<bool>& managed) {
    managed.ok() ? OnAnnounced(name, announced, *managed, Occasion::kNews)
                 : Fail(name, managed.error());
  }));
}

void Announcer::SendRenewals() {
  renewals_timer_.At(kNever);
  std::vector<std::string> names;
  names.reserve(to_renew_.size());
  for (const auto& [name, announced] : to_renew_) names.push_back(name);
  registry_.Renew(
      names,
      lifetime_.Bind([this, renewed = std::exchange(to_renew_, {})](const Result<bool>& managed) {
        for (const auto& [name, announced] : renewed) {
          managed.ok() ? OnAnnounced(name, announced, *managed, Occasion::kRenewal)
                       : Fail(name, managed.error());
        }
      }));
}

void Announcer::OnAnnounced(const std::string& name, const Announced& announced, bool managed,
                            Occasion occasion) {
  fault_.Clear(backend_.report);
  const auto found = topics_.find(name);
  if (found == topics_.end()) return;
  Topic& topic = found->second;
  topic.announced_at = Clock::now();
  if (topic.subscribed && !managed) handlers_.unmanaged();
  if (std::exchange(topic.differing, announced.differing) != announced.differing &&
      !topic.differing.empty()) {
    backend_.report.About(name).Warn(
        "Components disagree on this topic's retention, and the janitor keeps the longer: we "
        "have " +
        Join(LimitsToAnnounce(limits_on_(name)), ", ") + "; others have " +
        Join(topic.differing, ", "));
  }
  const bool only_published = IsOnlyPublishedTo(topic, has_limits_);
  const bool wanted = only_published || !announced.empty || topic.written;
  if (!topic.subscribed && (!wanted || topics_.size() > kMostTopics))
    return void(topics_.erase(found));
  // Topics that were opened together are renewed at different times from the first renewal on.
  const bool spread = occasion == Occasion::kNews && !only_published;
  Millis wait = spread ? Jittered(period_, 0.05, 1.0) : period_;
  if (topic.written && !only_published) wait = 3 * settings_.upkeep_interval;
  topic.due = topic.announced_at + wait;
  timer_.NoLaterThan(topic.due);
}

// Nothing of ours depends on a topic that we only publish to, and a refused dead letter is reported
// when it is written. A refused topic that we do not subscribe to is given up once our limits on it
// have expired.
void Announcer::Fail(const std::string& name, const Error& error) {
  const auto found = topics_.find(name);
  if (found == topics_.end()) return;
  Topic& topic = found->second;
  const bool only_published = IsOnlyPublishedTo(topic, has_limits_);
  const bool refused = !topic.subscribed && IsRefusal(error);
  if (!only_published && !(refused && topic.dead_letters))
    fault_.Fail(backend_.report,
                "cannot register the topic " + Quoted(name) + ": " + error.message);
  if (refused && !only_published && Clock::now() - topic.announced_at > period_ * kPeriodsValid)
    return void(topics_.erase(found));
  if (!only_published) topic.written = true;  // So that a write does not hasten the retry.
  topic.due = Clock::now() + (only_published ? period_ : settings_.upkeep_interval);
  timer_.NoLaterThan(topic.due);
}

}  // namespace redisstream
