#include "redisstream/runtime/watch_list.h"

namespace redisstream {
namespace {

// Some proxies answer a blocking read at once. XREADs that find nothing are at least this far
// apart.
constexpr Millis kEmptyWatchInterval = 100ms;

// An entry often ends the XREAD before a ring would.
constexpr Millis kRingDelay = 1ms;

// Room for two positions, as nodes of a map.
constexpr std::size_t kArenaBytesPerWatch = 128;

bool Covers(std::optional<EntryId> listed, std::optional<EntryId> wanted) {
  return !wanted || (listed && *listed <= *wanted);
}

}  // namespace

WatchList::WatchList(Backend& backend, std::string bell, Terms terms)
    : backend_(backend),
      bell_(std::move(bell)),
      terms_(std::move(terms)),
      timer_(backend.loop, [this] { Advance(); }) {}

void WatchList::Start(Watch& watch) {
  const auto [found, added] = index_.try_emplace(&watch);
  if (added) found->second = items_.insert(items_.end(), {&watch});
  Item& item = *found->second;
  item.to_list = true;
  const bool covered = asking_ && Covers(item.listed.after, watch.wanted.after) &&
                       Covers(item.listed.wake_after, watch.wanted.wake_after);
  if (covered) return;
  item.listed = {};
  timer_.NoLaterThan(std::max(not_before_, Clock::now() + (asking_ ? kRingDelay : 0ms)));
}

void WatchList::Forget(Watch& watch) { items_.erase(index_.extract(&watch).mapped()); }

std::vector<Watch*> WatchList::watches() const {
  std::vector<Watch*> all;
  all.reserve(items_.size());
  for (const Item& item : items_) all.push_back(item.watch);
  return all;
}

void WatchList::Advance() {
  if (Clock::now() < not_before_) return timer_.NoLaterThan(not_before_);
  if (!asking_) return Ask();
  if (!lane_ || std::exchange(rung_, true)) return;
  ++last_ring_.sequence;
  Ring(backend_, bell_, last_ring_, lifetime_.Bind([this, id = last_ring_](const Status& status) {
    if (!status.ok() && rung_ && id == last_ring_) Interrupt();
  }));
}

void WatchList::Interrupt() {
  if (!lane_) return;
  interrupted_ = asking_;
  lane_->Interrupt();
}

void WatchList::Ask() {
  const bool polling = terms_.must_poll();
  if (polling) lane_.reset();
  // With thousands of quiet topics, allocating each position would be most of the process's work.
  std::pmr::monotonic_buffer_resource arena((items_.size() + 1) * kArenaBytesPerWatch);
  Positions streams(&arena);
  for (Item& item : items_) {
    item.listed = item.to_list ? item.watch->wanted : command::Watch{};
    if (item.to_list) item.watch->AddTo(streams);
  }
  if (streams.empty()) return;
  if (!polling && !lane_) lane_ = backend_.router.OpenLane();
  if (!polling) streams[bell_] = last_ring_;
  asking_ = true;
  asked_at_ = Clock::now();
  not_before_ = asked_at_ + terms_.gap(polling);
  timer_.At(kNever);
  (polling ? backend_.router.reads() : *lane_)
      .Send(AskForNews(streams, polling ? kOff : terms_.block),
            lifetime_.Bind([this](const Result<Reply>& reply) { OnReply(reply); }));
}

// If a watch's feed is not waiting when its news comes, or when the XREAD runs out, that feed reads
// by itself for now or has paused. So the watch is left out from then on.
void WatchList::OnReply(const Result<Reply>& reply) {
  asking_ = rung_ = false;
  const bool interrupted = std::exchange(interrupted_, false);
  WatchReplies replies;
  if (reply.ok()) {
    backoff_.Reset();
    const Positions found = NewsIn(*reply);
    if (found.empty())
      not_before_ = std::max(not_before_, asked_at_ + std::min(terms_.block, kEmptyWatchInterval));
    for (Item& item : items_) {
      Watch& watch = *item.watch;
      const std::optional<News> news = found.empty() ? std::nullopt : watch.NewsAmong(found);
      if (news || found.empty()) item.to_list = static_cast<bool>(watch.done);
      if (!news) continue;
      if (news->entry) watch.wanted.after = news->entry;
      if (news->wake) watch.wanted.wake_after = news->wake;
      replies.Add(watch, *news);
    }
  } else if (!interrupted) {
    OnFailure(reply.error(), replies);
  }
  replies.Send();
  // The lane must not be closed from inside its own callback, so the next XREAD waits for a timer.
  timer_.NoLaterThan(std::max(not_before_, Clock::now()));
}

// One bad stream makes Redis refuse the whole XREAD. So each feed reads for itself, and only the
// one at fault fails. Any other failure may mean that Redis has restarted, which they must know.
void WatchList::OnFailure(const Error& error, WatchReplies& replies) {
  not_before_ = Clock::now() + backoff_.Next();
  if (error.message.starts_with("CROSSSLOT")) return terms_.cross_slot();
  const bool refused = error.kind == ErrorKind::kRejected || error.message.starts_with("NOPERM");
  if (refused && !std::exchange(warned_, true))
    backend_.report.Warn("Redis refused to watch some topics together: " + error.message);
  for (Item& item : items_) {
    item.to_list = false;
    replies.Add(*item.watch, refused ? Result<News>(News{}) : error);
  }
}

}  // namespace redisstream
