#include "redisstream/publish/publisher.h"

#include <algorithm>

#include "redisstream/model/settings_checks.h"
#include "redisstream/publish/identity.h"
#include "redisstream/publish/inheritance.h"
#include "redisstream/store/streams.h"

namespace redisstream {
namespace {

// About what a message adds to a request, beside its fields' values and its topic.
constexpr std::size_t kFraming = 64;

}  // namespace

Publisher::Publisher(Backend& backend, const Settings& settings, PublishGate& gate, Outbox& outbox,
                     Upkeep& upkeep, MemoryBudget& budget, std::function<void()> drained)
    : backend_(backend),
      settings_(settings),
      gate_(gate),
      outbox_(outbox),
      upkeep_(upkeep),
      drained_(std::move(drained)),
      account_(budget, MemoryBudget::Use::kPublishing) {}

void Publisher::Publish(const std::string& topic, std::vector<Message> messages, Callback<Ok> done,
                        Cancellation cancellation, const Metadata& of_bulk) {
  const auto job =
      std::make_shared<Job>(Job{topic, std::move(done), Clock::now() + settings_.write_timeout,
                                std::move(cancellation), std::ssize(messages)});
  MemoryBudget::Share& share = shares_.try_emplace(topic, account_).first->second;
  WarnOfUnusedKey(topic, messages, of_bulk);
  const Status status = Prepare(std::move(messages), of_bulk, share, *job);
  share.Hold(share.held() + job->bytes);
  jobs_.insert(job);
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

void Publisher::WarnOfUnusedKey(const std::string& topic, const std::vector<Message>& messages,
                                const Metadata& of_bulk) {
  if (settings_.duplicate_window != kOff || warned_of_key_) return;
  const auto has_key = [](const Metadata& metadata) {
    return !Lookup(metadata, kIdempotencyKey).empty();
  };
  warned_of_key_ = has_key(of_bulk) || std::ranges::any_of(messages, has_key, &Message::metadata);
  if (!warned_of_key_) return;
  backend_.report.About(topic).Warn(
      "idempotencyKey has no effect, because the Component sets no duplicateWindow");
}

// A small request can stand for a vast one, so memory is checked before the entries inherit
// anything, and again as each is encoded.
Status Publisher::Prepare(std::vector<Message> messages, const Metadata& of_bulk,
                          const MemoryBudget::Share& share, Job& job) const {
  if (Status name = CheckTopicName(job.topic); !name.ok()) return name;
  const Inheritance inheritance(of_bulk);
  Footprint least;
  for (const Message& message : messages) {
    // The cause that says most comes first.
    if (std::ssize(message.data) > settings_.max_message_bytes)
      return CheckSize(job.topic, message);
    least.AddDelayed(message.data.size() + inheritance.SizeFor(message.metadata));
  }
  if (Status room = least.Check(share, account_.budget()); !room.ok()) return room;

  Result<std::vector<Identity>> identities = std::vector<Identity>();
  if (settings_.duplicate_window != kOff) identities = Identify(job.topic, messages, of_bulk);
  if (!identities.ok()) return identities.error();

  const std::int64_t now = backend_.clock.Now();
  Footprint footprint;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    Message& message = messages[i];
    Identity identity = identities->empty() ? Identity{} : std::move((*identities)[i]);
    if (identity.repeated) {
      ++job.repeats;
      continue;
    }
    inheritance.ApplyTo(message.metadata);
    const auto delay = TakeDelay(message.metadata, now);
    if (!delay.ok()) return delay.error();
    if (Status fits = CheckSize(job.topic, message); !fits.ok()) return fits;
    outbox_.OnPublish(job.topic, message);
    StoredMessage stored(std::move(message), outbox_.OriginOn(job.topic));
    stored.identity = std::move(identity.digest);
    const std::size_t size = stored.data.size() + stored.metadata.size() + stored.origin.size();
    if (*delay) {
      footprint.AddDelayed(size);
      job.later.push_back({std::move(stored), **delay});
    } else {
      footprint.AddImmediate(size + job.topic.size() + kFraming);
      job.once = job.once || !stored.identity.empty();
      job.now.push_back(std::move(stored));
    }
    if (Status room = footprint.Check(share, account_.budget()); !room.ok()) return room;
  }
  job.bytes = footprint.held();
  return Ok{};
}

Status Publisher::CheckSize(const std::string& topic, const Message& message) const {
  const std::size_t size = message.DeliverySize(topic);
  if (size <= static_cast<std::size_t>(settings_.max_message_bytes)) return Ok{};
  return Invalid("the message would be " + std::to_string(size) +
                 " bytes when delivered, envelope included, and maxMessageBytes is " +
                 std::to_string(settings_.max_message_bytes));
}

// Takes the job's next step.
void Publisher::Store(const JobPtr& job) {
  const auto then = [&](EventKind kind, std::size_t count) {
    return lifetime_.Bind([this, job, kind, count](const Result<std::int64_t>& duplicates) {
      OnStored(job, kind, static_cast<std::int64_t>(count), duplicates);
    });
  };
  const UpkeepSettings& limits = outbox_.LimitsOn(job->topic);
  const auto rest = std::span(job->now).subspan(job->appended);
  if (rest.empty()) {
    const auto stored = then(EventKind::kScheduled, job->later.size());
    upkeep_.ScheduleAll(job->topic, std::move(job->later), stored, job->cancellation);
  } else if (job->once) {
    const auto step = rest.first(CountForOneStep(rest));
    job->appended += step.size();
    AppendOnce(backend_, job->topic, step, settings_.duplicate_window, limits, job->deadline,
               then(EventKind::kPublished, step.size()), job->cancellation);
  } else {
    auto appended = [stored =
                         then(EventKind::kPublished, rest.size())](const Status& status) mutable {
      stored(status.ok() ? Result<std::int64_t>(0) : status.error());
    };
    Append(backend_, job->topic, std::exchange(job->now, {}), limits, job->deadline,
           std::move(appended), job->cancellation);
  }
}

void Publisher::OnStored(const JobPtr& job, EventKind kind, std::int64_t count,
                         const Result<std::int64_t>& duplicates) {
  if (!duplicates.ok()) {
    Error error = duplicates.error();
    const std::int64_t earlier = static_cast<std::int64_t>(job->appended) - count;
    if (kind == EventKind::kPublished && earlier > 0) {
      error.message =
          "the first " + std::to_string(earlier) + " messages are stored; then: " + error.message;
    }
    return Finish(job, std::move(error));
  }
  job->count -= count;
  const bool done = job->count == job->repeats;
  const Reporter report = backend_.report.About(job->topic);
  report({.kind = kind, .count = count - *duplicates});
  report({.kind = EventKind::kDuplicate, .count = *duplicates + (done ? job->repeats : 0)});
  upkeep_.PublishedTo(job->topic);
  if (done) return Finish(job, Ok{});
  job->deadline = Clock::now() + settings_.write_timeout;
  Store(job);
}

void Publisher::Abandon() {
  lifetime_.Renew();
  while (!idle())
    Finish(JobPtr(*jobs_.begin()),
           Error{ErrorKind::kUnanswered, "the instance closed before Redis answered"});
}

void Publisher::Finish(const JobPtr& job, Status status) {
  jobs_.erase(job);
  if (const auto share = shares_.find(job->topic); share != shares_.end()) {
    share->second.Hold(share->second.held() - job->bytes);
    if (share->second.held() == 0) shares_.erase(share);
  }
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
