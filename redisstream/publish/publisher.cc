#include "redisstream/publish/publisher.h"

#include "redisstream/model/settings_checks.h"
#include "redisstream/store/streams.h"

namespace redisstream {
namespace {

constexpr std::size_t kMostQueuedCalls = 10'000;
constexpr std::size_t kMostQueuedBytes = std::size_t{64} << 20;

}  // namespace

Publisher::Publisher(Backend& backend, const Settings& settings, PublishGate& gate, Outbox& outbox,
                     Upkeep& upkeep, std::function<void()> drained)
    : backend_(backend),
      settings_(settings),
      gate_(gate),
      outbox_(outbox),
      upkeep_(upkeep),
      drained_(std::move(drained)) {}

void Publisher::Publish(const std::string& topic, std::vector<Message> messages, Callback<Ok> done,
                        Cancellation cancellation) {
  const auto job =
      std::make_shared<Job>(Job{topic, std::move(done), Clock::now() + settings_.write_timeout,
                                std::move(cancellation), std::ssize(messages)});
  Status status = Prepare(std::move(messages), *job);
  if (status.ok() && (jobs_.size() >= kMostQueuedCalls || queued_bytes_ >= kMostQueuedBytes)) {
    status =
        Error{ErrorKind::kUnsent, "the publish queue is full: too many publishes wait for Redis"};
  }
  if (!status.ok()) job->bytes = 0;
  jobs_.insert(job);
  queued_bytes_ += job->bytes;
  if (!status.ok() || job->count == 0) {
    job->now.clear();
    job->later.clear();
    return backend_.loop.Post(lifetime_.Bind([this, job, status] { Finish(job, status); }));
  }
  gate_.Pass(topic, job->deadline, lifetime_.Bind([this, job](bool in_time) {
    if (in_time) return Store(job);
    Finish(job, Error{ErrorKind::kUnsent,
                      "Redis did not answer within writeTimeout: a subscription that opened before "
                      "this publish is still waiting for it"});
  }));
}

Status Publisher::Prepare(std::vector<Message> messages, Job& job) const {
  if (Status name = CheckTopicName(job.topic); !name.ok()) return name;
  const std::int64_t now = backend_.clock.Now();
  for (Message& message : messages) {
    const auto delay = TakeDelay(message.metadata, now);
    if (!delay.ok()) return delay.error();
    const std::size_t size = message.DeliverySize(job.topic);
    if (size > static_cast<std::size_t>(settings_.max_message_bytes)) {
      return Invalid("the message would be " + std::to_string(size) +
                     " bytes when delivered, envelope included, and maxMessageBytes is " +
                     std::to_string(settings_.max_message_bytes));
    }
    job.bytes += size;
    outbox_.OnPublish(job.topic, message);
    StoredMessage stored(std::move(message), outbox_.OriginOn(job.topic));
    if (*delay)
      job.later.push_back({std::move(stored), **delay});
    else
      job.now.push_back(std::move(stored));
  }
  return Ok{};
}

void Publisher::Store(const JobPtr& job) {
  const bool immediate = !job->now.empty();
  const auto count = immediate ? std::ssize(job->now) : std::ssize(job->later);
  auto stored = lifetime_.Bind([this, job, immediate, count](Status status) {
    if (status.ok()) {
      job->count -= count;
      backend_.report.About(job->topic)(
          {.kind = immediate ? EventKind::kPublished : EventKind::kScheduled, .count = count});
      upkeep_.PublishedTo(job->topic);
    }
    status.ok() && job->count > 0 ? Store(job) : Finish(job, std::move(status));
  });
  if (immediate) {
    Append(backend_, job->topic, std::exchange(job->now, {}), outbox_.LimitsOn(job->topic),
           job->deadline, std::move(stored), job->cancellation);
  } else {
    upkeep_.ScheduleAll(job->topic, std::move(job->later), stored, job->cancellation);
  }
}

void Publisher::Abandon() {
  lifetime_.Renew();
  while (!idle())
    Finish(JobPtr(*jobs_.begin()),
           Error{ErrorKind::kUnanswered, "the instance closed before Redis answered"});
}

void Publisher::Finish(const JobPtr& job, Status status) {
  jobs_.erase(job);
  queued_bytes_ -= job->bytes;
  if (!status.ok()) {
    Error error = status.error();
    if (error.kind == ErrorKind::kUnanswered)
      error.message += "; the write may or may not have happened";
    backend_.report.About(job->topic)(
        {.kind = EventKind::kPublishFailed, .detail = error.message, .count = job->count});
    status = std::move(error);
  }
  job->done(std::move(status));
  if (idle()) drained_();
}

}  // namespace redisstream
