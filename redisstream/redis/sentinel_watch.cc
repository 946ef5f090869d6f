#include "redisstream/redis/sentinel_watch.h"

#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr Millis kCalmInterval = 1s;
constexpr Millis kFailoverInterval = 50ms;

Address AddressIn(const Reply& fields) {
  return {fields.Field("ip").text, fields.Field("port").text};
}

}  // namespace

SentinelWatch::SentinelWatch(const Dialer& dialer, Address address, std::string master_name,
                             std::function<void()> changed,
                             std::function<void(const Error&)> events_refused)
    : dialer_(dialer),
      address_(std::move(address)),
      master_name_(std::move(master_name)),
      changed_(std::move(changed)),
      events_refused_(std::move(events_refused)),
      view_(Error{ErrorKind::kUnsent, "no answer from the sentinel at " + address_.ToString()}),
      poll_(dialer.loop, [this] { Ask(); }) {
  Ask();
}

void SentinelWatch::AskSoon() {
  if (view_.ok()) poll_.NoLaterThan(Clock::now() + kFailoverInterval);
}

void SentinelWatch::Ask() {
  if (!questions_) {
    const auto ready = [this] {
      Subscribe();
      Ask();
    };
    const auto closed = [this](const Error& error) {
      DestroyLater(dialer_.loop, std::move(questions_));
      events_.reset();
      view_ = error;
      poll_.After(backoff_.Next());
      changed_();
    };
    questions_ =
        std::make_unique<Connection>(dialer_, address_, Connection::Handlers{ready, closed});
  }
  if (!questions_->ready() || !questions_->idle()) return;
  outdated_ = false;
  questions_->Send({"", {"SENTINEL", "SENTINELS", master_name_}},
                   [this](const Result<Reply>& reply) {
                     if (!reply.ok()) return;
                     peers_.clear();
                     for (const Reply& peer : reply->items) {
                       if (!Contains(peer.Field("flags").text, "down"))
                         peers_.push_back(AddressIn(peer));
                     }
                   });
  questions_->Send({"", {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", master_name_}},
                   [this](const Result<Reply>& reply) {
                     advertised_.reset();
                     if (reply.ok() && reply->items.size() == 2)
                       advertised_ = Address{reply->At(0).text, reply->At(1).text};
                   });
  questions_->Send({"", {"SENTINEL", "MASTER", master_name_}},
                   [this](const Result<Reply>& reply) { OnMaster(reply); });
}

void SentinelWatch::OnMaster(const Result<Reply>& reply) {
  if (!reply.ok() && reply.error().kind == ErrorKind::kUnanswered) return;
  if (outdated_) return poll_.After(0ms);
  backoff_.Reset();
  if (reply.ok()) {
    view_ = ViewOf(*reply);
  } else {
    const std::string& cause = reply.error().message;
    const char* hint = Contains(cause, "unknown command")
                           ? "with failover: true, redisHost must list sentinels"
                           : "check sentinelMasterName";
    view_ = Error{ErrorKind::kDenied, "the sentinel at " + address_.ToString() + ", asked for " +
                                          Quoted(master_name_) + ": " + cause + "; " + hint};
  }
  poll_.After(view_.ok() && view_->failing_over ? kFailoverInterval : kCalmInterval);
  changed_();
}

// The leader of a failover describes the old master until every other replica has copied the new
// one, which can take minutes. But the outcome is final once it has seen the promotion: from then
// on it has the new epoch, and advertises the new address to clients and to the other sentinels.
SentinelWatch::View SentinelWatch::ViewOf(const Reply& fields) const {
  const Address described = AddressIn(fields);
  const std::int64_t epoch = fields.Field("config-epoch").Number();
  const std::string& state = fields.Field("failover-state").text;
  const bool promoted = state == "reconf_slaves" || state == "update_config";
  if (promoted && advertised_ && *advertised_ != described) return {*advertised_, epoch, false};
  return {described, epoch, Contains(fields.Field("flags").text, "failover_in_progress")};
}

// If this is refused, polling still follows a failover, only later.
void SentinelWatch::Subscribe() {
  const auto ready = [this] {
    // The second confirmation comes as an event. Asking again covers the time until the first.
    events_->Send({"", {"SUBSCRIBE", "+try-failover", "+switch-master"}},
                  [this](const Result<Reply>& reply) {
                    if (!reply.ok() && reply.error().kind != ErrorKind::kUnanswered) {
                      events_refused_(reply.error());
                    }
                    AskSoon();
                  });
  };
  const auto closed = [this](const Error& /*error*/) { questions_->Finish(); };
  events_ = std::make_unique<Connection>(
      dialer_, address_,
      Connection::Handlers{ready, closed, [this](const Reply& event) { OnEvent(event); }});
}

void SentinelWatch::OnEvent(const Reply& event) {
  if (event.At(0).text != "message") return;
  outdated_ = true;
  poll_.After(0ms);
  if (view_.ok() && event.At(1).text == "+try-failover" &&
      event.At(2).text.starts_with("master " + master_name_ + ' ')) {
    view_->failing_over = true;
    changed_();
  }
}

}  // namespace redisstream
