#include "redisstream/group/lease.h"

#include "redisstream/model/invariant.h"

namespace redisstream {
namespace {

constexpr int kLeasesParked = 30;

// A standby must learn within a lease that the active member has died, so neither parks. And a dead
// member's long lease must not keep its group for much longer than inactiveThreshold.
Millis ParkingTime(const Settings& settings) {
  if (settings.subscribe_type == SubscribeType::kFailover || settings.lease > 24h) return kOff;
  Millis span = kLeasesParked * settings.lease;
  if (settings.inactive_threshold != kOff) span = std::min(span, settings.inactive_threshold);
  return span > 2 * settings.lease ? span : kOff;
}

}  // namespace

Lease::Lease(const Settings& settings, Commands& commands)
    : settings_(settings),
      commands_(commands),
      park_for_(ParkingTime(settings)),
      policy_(settings.policy),
      backoff_(50ms, std::min<Millis>(2s, settings.lease / 2)) {}

void Lease::Open(EntryId start, TimePoint opened, std::int64_t opened_millis, TimePoint now) {
  Invariant(state_ == State::kNew, "a member joins its group once");
  state_ = State::kJoining;
  join_ = {start, opened_millis, false};
  if (now - opened > settings_.lease / 4) judge_from_ = kNever;
}

void Lease::OnJoined(const Result<Joined>& joined, TimePoint now) {
  if (ending()) return;
  busy_ = false;
  if (!joined.ok()) return OnFailure(now);
  if (joined->again) return;
  if (joined->wait) {
    if (judge_from_ == kNever) judge_from_ = now + settings_.lease;
    due_at_ = now + settings_.lease / 8;
    return;
  }
  OnContact(joined->now, joined->policy, now);
  state_ = State::kSweeping;
  due_at_ = now;
}

void Lease::OnSynced(const Result<Standing>& standing, TimePoint now) {
  if (ending()) return;
  busy_ = false;
  if (!standing.ok()) return OnFailure(now);
  if (standing->usurped) {
    state_ = State::kInDoubt;
    due_at_ = now;
    return;
  }
  if (end_ != TimePoint() && now > end_) judge_from_ = kNever;
  OnContact(standing->now, standing->policy, now);
  end_ = asked_at_ + (standing->parked ? park_for_ : settings_.lease);
  standing_ = *standing;
  quick_syncs_ = standing_.cursor ? standing_.quick_syncs : quick_syncs_ - 1;
  if (claiming_ && !standing_.more) claim_at_ = asked_at_ + settings_.redeliver_interval;
  state_ = standing_.more ? State::kSweeping : State::kHeld;
  if (standing_.parked) state_ = State::kParked;
  if (doubted_meanwhile_) state_ = State::kInDoubt;
  due_at_ = held() || parked() ? NextSync(now) : now;
}

// With no deliverPolicy of its own, a member keeps a durable group so even if Redis forgets it.
void Lease::OnContact(std::int64_t redis_millis, DeliverPolicy policy, TimePoint now) {
  const Millis passed_there(redis_millis - reading_.millis);
  const bool stepped_forward =
      reading_.millis != 0 && passed_there > ToMillis(now - reading_.asked) + settings_.lease / 8;
  if (stepped_forward || judge_from_ == kNever) judge_from_ = now + settings_.lease;
  reading_ = {redis_millis, asked_at_, now};
  if (!settings_.policy && policy != DeliverPolicy::kLive) policy_ = policy;
  backoff_.Reset();
}

// Members that have parked together must not renew together, so that range is wide.
TimePoint Lease::NextSync(TimePoint now) const {
  if (parked()) return asked_at_ + Jittered(park_for_, 0.2, 0.8);
  TimePoint next = asked_at_ + Jittered(settings_.lease, 0.40, 0.48);
  if (judge_from_ > now) {
    next = std::min(next, judge_from_);
  } else if (standing_.again) {
    next = std::min(next, now + *standing_.again);
  }
  if (!standing_.durable())
    return std::min(next, now + std::max<Millis>(settings_.stale_after, 100ms));
  return claim_at_ > now ? std::min(next, claim_at_) : next;
}

void Lease::OnFailure(TimePoint now) {
  Doubt();
  judge_from_ = kNever;
  retry_at_ = now + backoff_.Next();
}

void Lease::Doubt() {
  if (state_ < State::kSweeping || ending()) return;
  state_ = State::kInDoubt;
  doubted_meanwhile_ = true;
  judge_from_ = kNever;
  due_at_ = {};
}

void Lease::Leave(bool needs_group) {
  leave_ = {needs_group && state_ >= State::kSweeping};
  state_ = state_ == State::kNew ? State::kLeft : State::kLeaving;
  busy_ = false;
}

void Lease::OnLeft(const Result<Left>& left, TimePoint now) {
  Invariant(state_ == State::kLeaving, "only a member that is leaving hears that it has left");
  busy_ = false;
  if (left.ok() && *left == Left::kMoreToGiveBack) return;
  const bool group_vanished = !left.ok() && left.error().kind == ErrorKind::kOutdated;
  state_ = group_vanished ? State::kInDoubt : State::kLeft;
  due_at_ = now;
}

TimePoint Lease::Advance(TimePoint now, command::Sync sync) {
  if (busy_ || state_ == State::kNew || state_ == State::kLeft) return kNever;
  if (state_ == State::kLeaving) {
    busy_ = true;
    commands_.emplace_back(leave_);
    return kNever;
  }
  const bool joining = state_ == State::kJoining;
  const TimePoint when = std::max(retry_at_, joining ? due_at_ : std::min(due_at_, wanted_at_));
  if (now < when) return when;
  busy_ = true;
  doubted_meanwhile_ = false;
  asked_at_ = now;
  wanted_at_ = kNever;
  if (joining) {
    join_.after_outage = now < judge_from_;
    commands_.emplace_back(join_);
    return kNever;
  }
  // The time is worked out now, from our own clock. So neither an outage that holds this request
  // back nor a step of Redis's clock that we have yet to see makes anybody dead.
  const bool judging = now >= judge_from_;
  claiming_ = judging && settings_.redeliver_interval != kOff && now >= claim_at_;
  sync.policy = policy_;
  sync.dead_before = judging ? reading_.millis + ToMillis(now - reading_.answered).count() : 0;
  sync.claim_after = claiming_ ? settings_.processing_timeout : kOff;
  const bool settled = judging && (held() || parked());
  sync.in_doubt = state_ == State::kInDoubt;
  sync.thorough = sync.in_doubt || quick_syncs_ <= 0;
  if (sync.quiet_after && settled && park_for_ != kOff) {
    sync.park_for = park_for_;
    state_ = State::kParked;
  }
  commands_.emplace_back(sync);
  return kNever;
}

}  // namespace redisstream
