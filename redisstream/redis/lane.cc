#include "redisstream/redis/lane.h"

#include "redisstream/model/text.h"
#include "redisstream/model/values.h"

namespace redisstream {
namespace {

constexpr int kEagerRedirects = 3;  // Beyond this, nodes disagree and need time to settle.
constexpr Millis kHeldInterval = 25ms;

bool IsRedirect(const Error& error) {
  return error.message.starts_with("MOVED ") || error.message.starts_with("ASK ");
}

bool IsConnectionError(const std::optional<Error>& error) {
  return error && (error->kind == ErrorKind::kUnsent || error->kind == ErrorKind::kUnanswered);
}

}  // namespace

Lane::Lane(Network& network, Mode mode)
    : network_(network),
      mode_(mode),
      retry_(network.dialer.loop, [this] { AdvanceAll(); }),
      links_(network, [this] { AdvanceAll(); }) {}

void Lane::Send(Request request, Callback<Reply> done, TimePoint deadline) {
  if (deadline == TimePoint()) deadline = Clock::now() + network_.dialer.reply_timeout;
  const auto job =
      std::make_shared<Job>(Job{std::move(request), std::move(done), deadline, next_number_++});
  queues_[job->request.key].held.emplace(job->number, job);
  Advance(job->request.key);
}

void Lane::Interrupt() {
  interrupted_below_ = next_number_;
  links_.RetireAll();
  AdvanceAll();
}

void Lane::AdvanceAll() {
  std::vector<std::string> keys;
  for (const auto& [key, queue] : queues_) {
    if (!queue.held.empty()) keys.push_back(key);
  }
  for (const std::string& key : keys) Advance(key);
}

void Lane::Advance(const std::string& key) {
  const auto found = queues_.find(key);
  if (found == queues_.end()) return;
  Queue& queue = found->second;
  const TimePoint now = Clock::now();
  const bool draining =
      queue.in_flight > 0 && !queue.held.empty() && queue.held.begin()->second->setback.has_value();
  while (!queue.held.empty()) {
    const JobPtr job = queue.held.begin()->second;
    if (job->request.cancellation.requested()) {
      Fail(job, Cancellation::AsError());
    } else if (job->number < interrupted_below_ || now >= job->deadline) {
      Error error = job->setback.value_or(Error{ErrorKind::kUnsent, links_.Trouble()});
      if (IsRedirect(error)) error.message += "; " + links_.Trouble();
      Fail(job, std::move(error));
    } else if (draining || now < queue.not_before || !TryToSend(job, queue)) {
      retry_.NoLaterThan(queue.not_before > now ? std::min(queue.not_before, job->deadline)
                                                : now + kHeldInterval);
      break;
    }
    queue.held.erase(queue.held.begin());
  }
  if (queue.in_flight == 0 && queue.held.empty()) queues_.erase(found);
}

// True if the job has left the queue: sent, or failed.
bool Lane::TryToSend(const JobPtr& job, Queue& queue) {
  const Result<Address> address =
      job->ask ? *job->ask : network_.topology->Locate(job->request.key);
  const Result<Connection*> connection = address.ok() ? links_.Get(*address) : address.error();
  if (!connection.ok()) {
    job->ask.reset();
    // A job that may have run already must go on saying so.
    if (!job->setback || job->setback->kind != ErrorKind::kUnanswered) {
      job->setback = connection.error();
    }
    if (mode_ == Mode::kPatient && connection.error().kind != ErrorKind::kDenied) return false;
    Fail(job, *job->setback);
    return true;
  }
  const Script* script = job->OrderedScript();
  if (*connection == nullptr || queue.CouldOvertake(*connection, script)) return false;
  ++queue.in_flight;
  if (script != nullptr && queue.scripts_in_flight++ == 0) queue.script = script;
  queue.via = *connection;
  auto done = [this, job, from = *address](Result<Reply> reply) {
    OnAnswer(job, from, std::move(reply));
  };
  if (std::exchange(job->ask, {})) {
    (*connection)->Send({"", {"ASKING"}}, [](const auto&) {});
    (*connection)->Send(job->request.ForImporter(), std::move(done));
  } else {
    (*connection)->Send(job->request, std::move(done));
  }
  return true;
}

void Lane::OnAnswer(const JobPtr& job, const Address& from, Result<Reply> reply) {
  Queue& queue = queues_.at(job->request.key);
  --queue.in_flight;
  if (job->OrderedScript() != nullptr && --queue.scripts_in_flight == 0) queue.script = nullptr;
  if (reply.ok()) {
    queue.backoff.reset();
    Advance(job->request.key);
    return job->done(std::move(reply));
  }
  Error error = reply.error();
  bool again = error.kind == ErrorKind::kNotReady;
  bool at_once = false;
  if (IsRedirect(error)) {
    again = FollowRedirect(*job, from, error);
    at_once = ++job->redirects <= kEagerRedirects;
  } else if (error.kind == ErrorKind::kWrongNode || error.message.starts_with("NOAUTH")) {
    // A new connection looks the name up again, and logs in with the newest credentials.
    network_.topology->ReportFailure(from);
    links_.Retire(from);
    again = mode_ == Mode::kPatient;
  } else if (error.kind == ErrorKind::kNotReady && Contains(error.message, "CLUSTERDOWN")) {
    // A node that has left the cluster says this for ever, and never redirects.
    network_.topology->ReportFailure(from);
  } else if (error.kind == ErrorKind::kUnanswered) {
    if (job->request.resending) {
      job->request.resending->needed = true;
      job->deadline = job->request.resending->until;
    }
    again = mode_ == Mode::kPatient && (job->request.repeatable || job->request.resending);
  } else if (error.kind == ErrorKind::kDenied) {
    error.message += " (for the key " + Quoted(job->request.key) + ")";
  }
  if (again) {
    if (!queue.backoff) queue.backoff = network_.backoff;
    if (!at_once && queue.not_before <= Clock::now()) {
      queue.not_before = Clock::now() + queue.backoff->Next();
    }
    // Being sent back to a node says less than why that node failed.
    if (!IsRedirect(error) || !IsConnectionError(job->setback)) job->setback = error;
    queue.held.emplace(job->number, job);
  }
  Advance(job->request.key);
  if (!again) job->Fail(std::move(error));
}

// The text is "MOVED|ASK slot host:port", where an empty host means the one that answered.
bool Lane::FollowRedirect(Job& job, const Address& from, Error& error) const {
  const std::vector<std::string> words = Split(error.message, " ");
  const std::size_t colon = words.back().rfind(':');
  if (words.size() != 3 || colon == std::string::npos) return false;
  const Address to{colon == 0 ? from.host : words[2].substr(0, colon), words[2].substr(colon + 1)};
  const bool for_good = words[0] == "MOVED";
  const auto slot = static_cast<std::size_t>(ParseInteger(words[1]).value_or(0));
  if (!network_.topology->Redirected(slot, to, for_good)) {
    error = {ErrorKind::kDenied,
             error.message + ": this Redis is a cluster; set redisType: cluster"};
    return false;
  }
  if (!for_good) job.ask = to;
  return true;
}

void Lane::Fail(const JobPtr& job, Error error) {
  network_.dialer.loop.Post(lifetime_.Bind([job, error = std::move(error)] { job->Fail(error); }));
}

}  // namespace redisstream
