#include "redisstream/upkeep/rounds.h"

#include <algorithm>

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr int kIntervalsThatAlertsLast = 6;
constexpr int kGroupsExpiredAtOnce = 20;

// Whether a group of ours is gone, or is live and has had no member for its inactiveThreshold.
bool IsUnused(const GroupFigures& group, std::int64_t now) {
  if (!group.exists) return true;
  return !group.durable() && !group.has_foreign_consumer && group.inactive_threshold != kOff &&
         Millis(now - group.attended_until) >= group.inactive_threshold;
}

}  // namespace

Rounds::Rounds(Backend& backend, Registry& registry, const Settings& settings)
    : backend_(backend),
      registry_(registry),
      settings_(settings),
      timer_(backend.loop, [this] { Fetch(); }) {
  timer_.After(Jittered(settings.upkeep_interval, 0.1, 0.3));
}

void Rounds::Fetch() {
  if (cursor_ == "0") started_at_ = Clock::now();
  registry_.List(cursor_, lifetime_.Bind([this](const Result<RegistryPage>& listed) {
    if (!listed.ok()) {
      Fail("", listed.error());
      return timer_.After(settings_.upkeep_interval);
    }
    cursor_ = listed->cursor;
    const Page page(nullptr, lifetime_.Bind([this](void* /*nothing*/) {
      cursor_ == "0" ? EndRound() : timer_.After(0ms);
    }));
    for (const Registration& topic : listed->topics) Visit(topic, false, page);
  }));
}

void Rounds::Visit(const Registration& topic, bool continued, const Page& page) {
  Survey(backend_, topic.topic, TrimTerms{settings_.lease, continued},
         lifetime_.Bind([this, topic, page](Result<TopicFigures> figures) {
           if (!figures.ok()) return Fail(topic.topic, figures.error());
           if (figures->more_to_trim) return Visit(topic, true, page);
           RemoveUnused(topic, *figures, page);
           Record(topic.topic, std::move(*figures));
         }));
}

// These conditions only save requests: each script checks its own.
void Rounds::RemoveUnused(const Registration& topic, const TopicFigures& figures,
                          const Page& page) {
  const Callback<Ok> check = lifetime_.Bind([this, name = topic.topic, page](const Status& status) {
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
  Expire(topic.topic, std::move(expired), page);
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
void Rounds::Expire(const std::string& topic, std::vector<std::string> groups, const Page& page) {
  struct Step {
    std::vector<std::string> rest;
    int unanswered = 0;
  };
  const auto step = std::make_shared<Step>(Step{std::move(groups)});
  const auto answered = lifetime_.Bind([this, topic, step, page](const Status& status) {
    if (!status.ok()) Fail(topic, status.error());
    if (--step->unanswered == 0) Expire(topic, std::move(step->rest), page);
  });
  while (!step->rest.empty() && step->unanswered < kGroupsExpiredAtOnce) {
    ++step->unanswered;
    ExpireGroup(backend_, topic, step->rest.back(), settings_.lease, answered);
    step->rest.pop_back();
  }
}

void Rounds::Record(const std::string& topic, TopicFigures figures) {
  std::vector<Alert> alerts =
      AlertsFor(figures, settings_.upkeep_interval * kIntervalsThatAlertsLast);
  Seen& seen = seen_[topic];
  ReportAlerts(topic, seen.alerts, alerts);
  seen.figures = std::move(figures);
  seen.alerts = std::move(alerts);
  seen.round = round_;
}

void Rounds::EndRound() {
  if (!std::exchange(failed_, false)) fault_.Clear(backend_.report);
  std::erase_if(seen_, [this](const auto& pair) {
    if (pair.second.round != round_) ReportAlerts(pair.first, pair.second.alerts, {});
    return pair.second.round != round_;
  });
  ++round_;
  timer_.At(started_at_ + settings_.upkeep_interval);
}

void Rounds::ReportAlerts(const std::string& topic, const std::vector<Alert>& from,
                          const std::vector<Alert>& to) const {
  for (const Alert& alert : to) {
    if (std::find(from.begin(), from.end(), alert) != from.end()) continue;
    backend_.report.About(topic, alert.group)(
        {EventKind::kAlertRaised, std::string(alert.name) + ": " + alert.detail});
  }
  for (const Alert& alert : from) {
    if (std::find(to.begin(), to.end(), alert) != to.end()) continue;
    backend_.report.About(topic, alert.group)({EventKind::kAlertCleared, alert.name});
  }
}

// A topic that could not be visited keeps its figures and its alerts.
void Rounds::Fail(const std::string& topic, const Error& error) {
  failed_ = true;
  if (const auto seen = seen_.find(topic); seen != seen_.end()) seen->second.round = round_;
  fault_.Fail(backend_.report, "the manager cannot visit " +
                                   (topic.empty() ? "the registry" : Quoted(topic)) + ": " +
                                   error.message);
}

}  // namespace redisstream
