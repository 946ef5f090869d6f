#include "redisstream/runtime/tracker.h"

namespace redisstream {
namespace {

// While a slot is in motion, its feeds read this often.
constexpr Millis kMisplacedDelay = 100ms;

}  // namespace

Tracker::Tracker(Backend& backend, Address node, Millis heartbeat,
                 std::function<void(const Error&)> refused)
    : backend_(backend),
      node_(std::move(node)),
      heartbeat_(heartbeat),
      refused_(std::move(refused)),
      timer_(backend.loop, [this] { Tick(); }) {}

void Tracker::Start(Watch& watch) {
  const auto [known, added] = numbers_.try_emplace(&watch);
  if (added) {
    by_key_.emplace(watch.stream, &watch);
    by_key_.emplace(watch.wake, &watch);
  }
  items_.erase(std::exchange(known->second, ++last_number_));
  items_.emplace(last_number_, Item{&watch});
  if (state_ == State::kTracking) Ask(last_number_);
  if (state_ == State::kClosed) timer_.NoLaterThan(std::max(retry_at_, Clock::now()));
}

void Tracker::Forget(Watch& watch) {
  items_.erase(numbers_.extract(&watch).mapped());
  for (const std::string* key : {&watch.stream, &watch.wake}) {
    auto entry = by_key_.lower_bound(*key);
    while (entry->second != &watch) ++entry;
    by_key_.erase(entry);
  }
}

std::vector<Watch*> Tracker::watches() const {
  std::vector<Watch*> all;
  all.reserve(items_.size());
  for (const auto& [number, item] : items_) all.push_back(item.watch);
  return all;
}

// The heartbeat asks about a stream, because a node that has lost its slots still answers PING.
void Tracker::Tick() {
  if (state_ == State::kClosed) return Open();
  if (state_ != State::kTracking) return;
  timer_.NoLaterThan(Clock::now() + heartbeat_);
  WatchReplies replies;
  std::optional<Number> waiting;
  bool moving = false;
  for (auto& [number, item] : items_) {
    if (!item.watch->done) continue;
    const Result<Address> owner = backend_.router.topology().Locate(item.watch->stream);
    moving = moving || item.misplaced;
    if (item.misplaced || !owner.ok() || *owner != node_) {
      replies.Add(*item.watch, News{});
    } else if (!waiting) {
      waiting = number;
    }
  }
  if (waiting) Ask(*waiting);
  // A notice may come in the place of the answer, and the answer then comes as a notice.
  if (!moving) listener_->Send({"", {"PING"}}, Then([this](const Reply& any) { OnNotice(any); }));
  replies.Send();
}

void Tracker::Open() {
  state_ = State::kOpening;
  asker_.reset();
  listener_ = std::make_unique<Connection>(
      backend_.router.dialer(), node_,
      Connection::Handlers{lifetime_.Bind([this] { Subscribe(); }),
                           lifetime_.Bind([this](const Error& error) { Close(error); }),
                           lifetime_.Bind([this](const Reply& notice) { OnNotice(notice); })});
}

void Tracker::Subscribe() {
  listener_->Send({"", {"CLIENT", "ID"}}, Then([this](const Reply& id) {
                    listener_->Send({"", {"SUBSCRIBE", "__redis__:invalidate"}},
                                    Then([this, id = id.Number()](const Reply&) {
                                      Track(std::to_string(id));
                                    }));
                  }));
}

void Tracker::Track(const std::string& listener_id) {
  const auto tracking = Then([this](const Reply&) {
    state_ = State::kTracking;
    backoff_.Reset();
    timer_.After(heartbeat_);
    for (const auto& [number, item] : items_) Ask(number);
  });
  const auto ready = [this, listener_id, tracking] {
    asker_->Send({"", {"CLIENT", "TRACKING", "ON", "REDIRECT", listener_id}}, tracking);
  };
  asker_ = std::make_unique<Connection>(
      backend_.router.dialer(), node_,
      Connection::Handlers{lifetime_.Bind(ready),
                           lifetime_.Bind([this](const Error& error) { Close(error); })});
}

Callback<Reply> Tracker::Then(std::function<void(const Reply&)> next) {
  return lifetime_.Bind([this, next = std::move(next)](const Result<Reply>& reply) {
    if (reply.ok()) return next(*reply);
    const ErrorKind kind = reply.error().kind;
    if (kind != ErrorKind::kDenied && kind != ErrorKind::kRejected) return Close(reply.error());
    refused_(reply.error());
  });
}

// After an error the feed reads for itself, on a lane that follows redirects and so corrects the
// slot map. Its next watch then goes to the right node.
void Tracker::Ask(Number number) {
  const Watch& watch = *items_.at(number).watch;
  if (!watch.done) return;
  Positions streams;
  watch.AddTo(streams);
  asker_->Send(AskForNews(streams, kOff),
               lifetime_.Bind([this, number](const Result<Reply>& reply) {
                 const auto item = items_.find(number);
                 if (item == items_.end()) return;
                 if (!reply.ok()) {
                   item->second.misplaced = true;
                   return timer_.NoLaterThan(Clock::now() + kMisplacedDelay);
                 }
                 WatchReplies replies;
                 if (const auto news = item->second.watch->NewsAmong(NewsIn(*reply)))
                   replies.Add(*item->second.watch, *news);
                 replies.Send();
               }));
}

// A notice is "message", the channel and the keys. With no keys, the database was flushed. News of
// a topic goes to the feed at once, without the round trip that would confirm it.
void Tracker::OnNotice(const Reply& notice) {
  if (notice.At(0).text != "message") return;
  if (notice.At(2).IsNil()) return Close({ErrorKind::kNoGroup, "the database was flushed"});
  WatchReplies replies;
  for (const Reply& key : notice.At(2).items) {
    const auto [first, last] = by_key_.equal_range(key.text);
    for (auto entry = first; entry != last; ++entry) {
      const Number number = numbers_.at(entry->second);
      Watch& watch = *items_.at(number).watch;
      key.text == watch.stream&& watch.wanted.after ? replies.Add(watch, News{}) : Ask(number);
    }
  }
  replies.Send();
}

// Notices may have been lost, so every wait ends. The connections go when the next ones open.
void Tracker::Close(const Error& error) {
  state_ = State::kClosed;
  lifetime_.Renew();
  listener_->Finish();
  if (asker_) asker_->Finish();
  backend_.router.ReportFailure(node_, error);
  retry_at_ = Clock::now() + backoff_.Next();
  timer_.At(kNever);
  WatchReplies replies;
  for (auto& [number, item] : items_) replies.Add(*item.watch, error);
  replies.Send();
}

}  // namespace redisstream
