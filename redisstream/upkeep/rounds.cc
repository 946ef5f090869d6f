#include "redisstream/upkeep/rounds.h"

#include <algorithm>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr int kIntervalsThatAlertsLast = 6;
constexpr int kGroupsExpiredAtOnce = 20;
constexpr int kTopicsVisitedTogether = 50;
constexpr int kLeasesUntilParkedIsGone = 3;

bool CanExpire(const GroupFigures& group) {
  return !group.durable() && !group.has_foreign_consumer && group.inactive_threshold != kOff;
}

// Whether a group of ours is gone, or is live and has had no member for its inactiveThreshold.
bool IsUnused(const GroupFigures& group, std::int64_t now) {
  if (!group.exists) return true;
  return CanExpire(group) && Millis(now - group.attended_until) >= group.inactive_threshold;
}

// A parked member's lease runs far ahead, but it takes a short one as soon as an entry comes. So
// one that leaves an entry unread for several leases is gone, whatever its lease says.
void DiscountParkedMembers(TopicFigures& figures, Millis lease) {
  const Millis patience = kLeasesUntilParkedIsGone * lease;
  for (GroupFigures& group : figures.groups) {
    const bool parked = Millis(group.attended_until - figures.now) > patience;
    if (parked && group.pending == 0 && group.lag > 0 && group.oldest_age > patience) {
      group.attended_until = figures.now;
      group.members = 0;
    }
  }
}

bool HasMoved(const TopicFigures& before, const TopicFigures& after) {
  const auto same = [](const GroupFigures& left, const GroupFigures& right) {
    return left.name == right.name && left.cursor == right.cursor &&
           left.pending == right.pending && left.members == right.members;
  };
  return before.contents != after.contents || before.scheduled != after.scheduled ||
         !std::ranges::equal(before.groups, after.groups, same);
}

// How soon time alone can give a visit something to do or to report. Unset for never.
std::optional<Millis> TimeUntilWork(const TopicFigures& figures, Millis alerts_last) {
  std::optional<Millis> soonest;
  const auto consider = [&](std::int64_t at) {
    const Millis wait = std::max(Millis(at - figures.now), 0ms);
    soonest = std::min(soonest.value_or(wait), wait);
  };
  const auto consider_end_of_alert = [&](std::int64_t raised_at) {
    const std::int64_t end = raised_at + alerts_last.count();
    if (raised_at > 0 && end > figures.now) consider(end);
  };
  if (figures.trim_due) consider(*figures.trim_due);
  if (figures.next_due) consider(*figures.next_due);
  consider_end_of_alert(figures.dead_letter_at);
  for (const GroupFigures& group : figures.groups) {
    consider_end_of_alert(group.lost_at);
    if (group.policy.empty()) continue;
    const bool at_work = group.attended_until > figures.now && group.lag + group.pending > 0;
    if (at_work || !group.exists) consider(figures.now);
    if (CanExpire(group)) consider(group.attended_until + group.inactive_threshold.count());
  }
  return soonest;
}

}  // namespace

Rounds::Rounds(Backend& backend, Registry& registry, const Settings& settings)
    : backend_(backend),
      registry_(registry),
      settings_(settings),
      timer_(backend.loop, [this] { GoOn(); }) {
  timer_.After(Jittered(settings.upkeep_interval, 0.1, 0.3));
}

void Rounds::GoOn() {
  if (to_visit_.empty()) {
    if (in_round_ && cursor_ == "0") return EndRound();
    return Clock::now() < next_fetch_at_ ? timer_.At(next_fetch_at_) : Fetch();
  }
  const Batch batch(nullptr, lifetime_.Bind([this](void* /*nothing*/) { timer_.After(0ms); }));
  for (int i = 0; i < kTopicsVisitedTogether && !to_visit_.empty(); ++i) {
    Visit(to_visit_.back(), false, batch);
    to_visit_.pop_back();
  }
}

void Rounds::Fetch() {
  if (!in_round_) started_at_ = Clock::now();
  next_fetch_at_ = Clock::now() + settings_.upkeep_interval / kPagesInAnInterval;
  registry_.List(cursor_, lifetime_.Bind([this](const Result<RegistryPage>& listed) {
    if (!listed.ok()) {
      Fail("", listed.error());
      return timer_.After(settings_.upkeep_interval);
    }
    in_round_ = true;
    cursor_ = listed->cursor;
    const TimePoint now = Clock::now();
    for (const Registration& topic : listed->topics) {
      if (plan_.ShouldVisit(topic, now)) to_visit_.push_back(topic);
    }
    GoOn();
  }));
}

void Rounds::Visit(const Registration& topic, bool continued, const Batch& batch) {
  Survey(backend_, topic.topic, TrimTerms{settings_.lease, continued},
         lifetime_.Bind([this, topic, batch](Result<TopicFigures> figures) {
           if (!figures.ok()) return Fail(topic.topic, figures.error());
           if (figures->more_to_trim) return Visit(topic, true, batch);
           RemoveUnused(topic, *figures, batch);
           Record(topic.topic, std::move(*figures));
         }));
}

// These conditions only save requests: each script checks its own.
void Rounds::RemoveUnused(const Registration& topic, const TopicFigures& figures,
                          const Batch& batch) {
  const Callback<Ok> check =
      lifetime_.Bind([this, name = topic.topic, batch](const Status& status) {
        if (!status.ok()) Fail(name, status.error());
      });
  // After an outage, or when Redis's clock has stepped forward, every group looks unused. So its
  // members get a lease's time to renew, by our own clock.
  std::map<std::string, TimePoint>& unused_since = seen_[topic.topic].unused_since;
  const auto before = std::exchange(unused_since, {});
  bool has_our_group = false;
  std::vector<std::string> expired;
  for (const GroupFigures& group : figures.groups) {
    if (group.policy.empty()) continue;
    has_our_group = true;
    if (!IsUnused(group, figures.now)) continue;
    const TimePoint since = before.contains(group.name) ? before.at(group.name) : Clock::now();
    unused_since[group.name] = since;
    if (Clock::now() - since >= settings_.lease) expired.push_back(group.name);
  }
  Expire(topic.topic, std::move(expired), batch);
  // A publisher may have died between scheduling a message and saying when it is due.
  if (figures.next_due) registry_.Conclude(topic, figures.next_due, false, check);
  if (has_our_group || figures.next_due || figures.length.value_or(0) > 0) return;
  ForgetTopic(backend_, topic.topic,
              lifetime_.Bind([this, topic, check](const Result<bool>& forgotten) {
                if (!forgotten.ok()) return check(forgotten.error());
                if (*forgotten) registry_.Conclude(topic, {}, true, check);
              }));
}

// A few at a time, since Redis runs all that one connection has sent before it serves another, and
// leases are renewed on this connection too.
void Rounds::Expire(const std::string& topic, std::vector<std::string> groups, const Batch& batch) {
  struct Step {
    std::vector<std::string> rest;
    int unanswered = 0;
  };
  const auto step = std::make_shared<Step>(Step{std::move(groups)});
  const auto answered = lifetime_.Bind([this, topic, step, batch](const Status& status) {
    if (!status.ok()) Fail(topic, status.error());
    if (--step->unanswered == 0) Expire(topic, std::move(step->rest), batch);
  });
  while (!step->rest.empty() && step->unanswered < kGroupsExpiredAtOnce) {
    ++step->unanswered;
    ExpireGroup(backend_, topic, step->rest.back(), settings_.lease, answered);
    step->rest.pop_back();
  }
}

void Rounds::Record(const std::string& topic, TopicFigures figures) {
  constexpr Millis kLongestWait = 24h;  // The steady clock cannot hold every time that Redis can.
  const Millis alerts_last = settings_.upkeep_interval * kIntervalsThatAlertsLast;
  DiscountParkedMembers(figures, settings_.lease);
  Seen& seen = seen_[topic];
  const bool moved = seen.figures.now != 0 && HasMoved(seen.figures, figures);
  const std::optional<Millis> wait = moved ? 0ms : TimeUntilWork(figures, alerts_last);
  plan_.VisitAgainAt(topic, wait ? Clock::now() + std::min(*wait, kLongestWait) : kNever);
  plan_.SetGroupCount(topic, figures.groups.size());

  std::vector<Alert> alerts = AlertsFor(figures, alerts_last);
  ReportAlerts(topic, seen.alerts, alerts);
  seen.figures = std::move(figures);
  seen.alerts = std::move(alerts);
}

void Rounds::EndRound() {
  if (!std::exchange(failed_, false)) fault_.Clear(backend_.report);
  in_round_ = false;
  plan_.EndRound();
  std::erase_if(seen_, [this](const auto& pair) {
    if (plan_.Has(pair.first)) return false;
    ReportAlerts(pair.first, pair.second.alerts, {});
    return true;
  });
  timer_.At(started_at_ + settings_.upkeep_interval);
}

void Rounds::ReportAlerts(const std::string& topic, const std::vector<Alert>& from,
                          const std::vector<Alert>& to) const {
  const auto names = [](const std::vector<Alert>& alerts) {
    std::set<std::pair<std::string_view, std::string_view>> all;
    for (const Alert& alert : alerts) all.emplace(alert.name, alert.group);
    return all;
  };
  const auto before = names(from);
  const auto after = names(to);
  for (const Alert& alert : to) {
    if (before.contains({alert.name, alert.group})) continue;
    backend_.report.About(topic, alert.group)(
        {EventKind::kAlertRaised, std::string(alert.name) + ": " + alert.detail});
  }
  for (const Alert& alert : from) {
    if (after.contains({alert.name, alert.group})) continue;
    backend_.report.About(topic, alert.group)({EventKind::kAlertCleared, alert.name});
  }
}

// A topic that could not be visited keeps its figures and its alerts.
void Rounds::Fail(const std::string& topic, const Error& error) {
  failed_ = true;
  plan_.VisitAgainAt(topic, Clock::now());
  fault_.Fail(backend_.report, "the manager cannot visit " +
                                   (topic.empty() ? "the registry" : Quoted(topic)) + ": " +
                                   error.message);
}

}  // namespace redisstream
