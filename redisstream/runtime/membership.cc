#include "redisstream/runtime/membership.h"

#include "redisstream/model/text.h"

namespace redisstream {

Membership::Membership(Backend& backend, GroupStore& store, const Settings& settings,
                       Handlers handlers)
    : backend_(backend),
      store_(store),
      settings_(settings),
      handlers_(std::move(handlers)),
      name_(store.member()),
      backoff_(50ms, std::min<Millis>(2s, settings.lease / 2)),
      timer_(backend.loop, [this] { joined_ ? Sync() : TryToJoin(); }) {}

void Membership::Join(EntryId start, TimePoint opened) {
  start_ = start;
  opened_ = opened;
  cut_off_ = Clock::now() - opened > settings_.lease / 4;
  TryToJoin();
}

void Membership::TryToJoin() {
  busy_ = true;
  const bool patient = cut_off_ || Clock::now() < patient_until_;
  store_.Join({start_, backend_.clock.At(opened_), patient},
              lifetime_.Bind([this](const Result<Joined>& joined) {
                if (!joined.ok())
                  return Fail("join the group, so nothing is delivered", joined.error());
                if (std::exchange(cut_off_, false)) patient_until_ = Clock::now() + settings_.lease;
                joined->wait ? timer_.After(settings_.lease / 8) : OnJoined(*joined);
              }));
}

void Membership::OnJoined(const Joined& joined) {
  joined_ = true;
  ReportChanges({.converted = joined.converted});
  const std::string detail =
      std::string(joined.skipped_more ? "at least this many were " : "") +
      "published before this live subscription opened; to undo, reset the group to " + joined.undo;
  store_.report()({EventKind::kSkipped, detail, joined.skipped.id, joined.skipped.count});
  handlers_.joined(joined);
  Sync();
}

void Membership::Refresh(bool after_failure) {
  if (after_failure) {
    settled_ = false;
    cut_off_ = true;
  }
  if (joined_ && !busy_) return Sync();
  again_ = true;
}

void Membership::Stop() {
  busy_ = true;
  settled_ = false;
  timer_.At(kNever);
  lifetime_.Renew();
}

// The horizon is taken now, so a request that an outage holds back judges nobody for that outage.
void Membership::Sync() {
  busy_ = true;
  again_ = false;
  timer_.At(kNever);
  const TimePoint now = Clock::now();
  GroupStore::SyncTerms terms = handlers_.terms();
  if (!cut_off_ && now >= patient_until_) {
    terms.horizon = backend_.clock.At(now);
    if (settings_.redeliver_interval != kOff && now >= claim_at_)
      terms.claim_after = settings_.processing_timeout;
  }
  const bool claiming = terms.claim_after != kOff;
  store_.Sync(terms, lifetime_.Bind([this, now, claiming](const Result<Standing>& standing) {
    if (!standing.ok()) return Fail("renew the lease", standing.error());
    if (claiming && !standing->more) claim_at_ = now + settings_.redeliver_interval;
    if (!standing->usurped) return OnSynced(*standing, now);
    store_.Rename(name_ + '~' + RandomToken().substr(0, 6));
    store_.report().Warn("another process has taken the name " + Quoted(name_) + "; going on as " +
                         Quoted(store_.member()));
    Sync();
  }));
}

void Membership::OnSynced(const Standing& standing, TimePoint asked) {
  const TimePoint now = Clock::now();
  busy_ = false;
  backoff_.Reset();
  fault_.Clear(store_.report());
  settled_ = !standing.more && !(again_ && cut_off_);
  const bool overdue = lease_end_ != TimePoint() && now > lease_end_;
  if (std::exchange(cut_off_, false) || overdue) patient_until_ = now + settings_.lease;
  lease_end_ = asked + settings_.lease;
  ReportChanges(standing);
  standing_ = standing;

  TimePoint next = asked + Jittered(settings_.lease, 0.40, 0.48);
  if (patient_until_ > now) {
    next = std::min(next, patient_until_);
  } else if (standing.again) {
    next = std::min(next, now + *standing.again);
  }
  if (!standing.durable)
    next = std::min(next, now + std::max<Millis>(settings_.stale_after, 100ms));
  if (standing.durable && claim_at_ > now) next = std::min(next, claim_at_);
  timer_.At(again_ || standing.more ? now : next);
  handlers_.synced(standing_);
}

void Membership::ReportChanges(const Standing& standing) const {
  const Reporter& report = store_.report();
  if (standing.converted) report.Warn("deliverPolicy live has converted this durable group");
  if (standing.restored) {
    report.Warn("the group had vanished, and was recreated at " + standing.cursor.ToString());
  } else if (standing.lapsed) {
    report.Warn(
        "the lease had lapsed, and was taken again; other members may have taken entries over");
  }
  if (!standing.other_profile.empty() && standing.other_profile != standing_.other_profile) {
    report.Warn("members of this group disagree: we have " + store_.Profile() + "; another has " +
                standing.other_profile);
  }
}

void Membership::Fail(std::string_view doing, const Error& error) {
  settled_ = false;
  cut_off_ = true;
  fault_.Fail(store_.report(), "cannot " + std::string(doing) + ": " + error.message);
  timer_.After(backoff_.Next());
}

}  // namespace redisstream
