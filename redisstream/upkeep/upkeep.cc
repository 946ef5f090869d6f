#include "redisstream/upkeep/upkeep.h"

#include <algorithm>

#include "redisstream/io/system.h"

namespace redisstream {
namespace {

// With more subscribed topics than this, a janitor that has nothing to do sleeps.
constexpr std::size_t kMostWakefulJanitors = 200;

// Upkeep waits for multiples of its periods, up to 90 intervals, and the steady clock counts only
// 292 years. So a period of more than a year is taken as a year.
Settings WithPeriodsInRange(Settings settings) {
  constexpr Millis kLongestPeriod = 365 * 24h;
  settings.upkeep_interval = std::min(settings.upkeep_interval, kLongestPeriod);
  settings.lease = std::min(settings.lease, kLongestPeriod);
  return settings;
}

// Whatever became of a step that comes before the messages, they were not stored.
Error BeforeStoring(Error error) {
  if (error.kind == ErrorKind::kUnanswered) error.kind = ErrorKind::kUnsent;
  return error;
}

Error AfterStoring(std::size_t stored, Error error) {
  if (stored > 0) {
    error.message = "the first " + std::to_string(stored) +
                    " delayed messages are stored and will be delivered; then: " + error.message;
  }
  return error;
}

}  // namespace

Upkeep::Upkeep(Backend& backend, const Settings& settings, Announcer::LimitsOn limits_on)
    : backend_(backend),
      settings_(WithPeriodsInRange(settings)),
      token_(HostName() + '/' + backend.report.scope().component + '/' +
             RandomToken().substr(0, 8)),
      registry_(backend, settings_),
      announcer_(backend, registry_, settings_, std::move(limits_on),
                 {.unmanaged = [this] { OnUnmanaged(); },
                  .trim_due = std::bind_front(&Upkeep::OnTrimDue, this)}),
      manager_(std::make_unique<Manager>(backend, registry_, settings_, token_,
                                         [this] { announcer_.AnnounceAllAgain(); })),
      stand_in_(backend) {}

void Upkeep::OnUnmanaged() {
  if (manager_) manager_->OnUnmanaged();
}

void Upkeep::OnTrimDue(const std::string& topic, std::int64_t due) {
  if (const auto found = subscribed_.find(topic); found != subscribed_.end())
    found->second.janitor->WakeAt(due);
}

void Upkeep::ReadFrom(const std::string& topic) {
  if (const auto found = subscribed_.find(topic); found != subscribed_.end())
    found->second.janitor->Wake();
  announcer_.NoteUse(topic);
}

void Upkeep::FeedOpened(const std::string& topic, const std::string& group) {
  Subscribed& subscribed = subscribed_[topic];
  if (subscribed.feeds++ == 0)
    subscribed.janitor =
        std::make_unique<Janitor>(backend_, topic, settings_, token_, janitors_may_sleep_);
  janitors_may_sleep_ = subscribed_.size() > kMostWakefulJanitors;
  announcer_.Subscribed(topic, group);
}

// A lease that cannot be given up lapses.
void Upkeep::FeedClosed(const std::string& topic) {
  Subscribed& subscribed = subscribed_.at(topic);
  if (--subscribed.feeds > 0) return;
  if (subscribed.janitor->should_resign())
    ResignAsJanitor(backend_, topic, token_, [](const Status&) {});
  subscribed_.erase(topic);
  announcer_.Unsubscribed(topic);
  if (subscribed_.size() != kMostWakefulJanitors) return;
  janitors_may_sleep_ = false;
  for (const auto& [name, other] : subscribed_) other.janitor->Wake();
}

// A topic that Redis refuses must not be registered: the manager could neither visit nor unlist it.
void Upkeep::ScheduleAll(const std::string& topic, std::vector<Scheduled> messages,
                         const Callback<std::int64_t>& done, const Cancellation& cancellation) {
  const auto job =
      std::make_shared<Scheduling>(Scheduling{topic, std::move(messages), done, cancellation});
  Schedule(backend_, topic, {}, kOff, cancellation,
           lifetime_.Bind([this, job](const Result<StoredStep>& checked) {
             checked.ok() ? RegisterAndSchedule(job) : job->done(BeforeStoring(checked.error()));
           }));
}

// The topic is registered before, so that the manager finds the messages even if we die, and again
// after, in case it looked in between and found nothing.
void Upkeep::RegisterAndSchedule(const std::shared_ptr<Scheduling>& job) {
  const std::int64_t due = job->messages.front().delay.DueAt(backend_.clock.Now());
  registry_.Register(job->topic, due, lifetime_.Bind([this, job](const Result<bool>& managed) {
    managed.ok() ? ScheduleRest(job) : job->done(BeforeStoring(managed.error()));
  }));
}

// Each step waits for the one before, so Redis serves others in between, and a failure leaves no
// gap.
void Upkeep::ScheduleRest(const std::shared_ptr<Scheduling>& job) {
  const auto rest = std::span(job->messages).subspan(job->stored);
  const std::size_t count = CountForOneStep(rest, &Scheduled::message);
  const auto stored = lifetime_.Bind([this, job, count](const Result<StoredStep>& step) {
    if (!step.ok()) return job->done(AfterStoring(job->stored, step.error()));
    job->stored += count;
    job->duplicates += step->duplicates;
    if (job->stored < job->messages.size()) return ScheduleRest(job);
    RegisterScheduled(job, step->next_due);
  });
  Schedule(backend_, job->topic, rest.first(count), settings_.duplicate_window, job->cancellation,
           stored);
}

// With no manager nothing is produced, so that disableManager means what it says.
void Upkeep::RegisterScheduled(const std::shared_ptr<Scheduling>& job, NextDue due) {
  registry_.Register(job->topic, due, lifetime_.Bind([this, job, due](const Result<bool>& managed) {
    if (!managed.ok()) return job->done(Error{ErrorKind::kUnanswered, managed.error().message});
    if (!*managed) OnUnmanaged();
    if (*managed && due) stand_in_.Cover(job->topic, *due);
    job->done(job->duplicates);
  }));
}

void Upkeep::Resign(Callback<Ok> done) {
  manager_.reset();
  registry_.Resign(token_, std::move(done));
}

std::vector<std::string> Upkeep::TendedTopics() const {
  std::vector<std::string> topics;
  for (const auto& [topic, subscribed] : subscribed_) {
    if (subscribed.janitor->held()) topics.push_back(topic);
  }
  return topics;
}

}  // namespace redisstream
