#include "redisstream/runtime/settler.h"

#include "redisstream/group/policy.h"
#include "redisstream/model/text.h"
#include "redisstream/store/streams.h"

namespace redisstream {
namespace {

constexpr std::string_view kTrimmedWhileFailing = "trimmed from the stream before its retry";

}  // namespace

Settler::Settler(Backend& backend, GroupStore& store, Acker& acker, Handlers handlers)
    : backend_(backend),
      store_(store),
      acker_(acker),
      handlers_(std::move(handlers)),
      timer_(backend.loop, [this] {
        for (const auto& repeat : std::exchange(to_repeat_, {})) repeat();
      }) {}

void Settler::Run(const Defer& defer, bool wake) {
  ++running_;
  Record({defer.id, defer.failures, defer.idle, defer.wait, defer.keep, wake},
         [this, defer](Deferred result) {
           if (result == Deferred::kTrimmed) {
             store_.report()({EventKind::kTrimmed, kTrimmedWhileFailing, defer.id});
           } else if (result == Deferred::kRecorded && !defer.cause.empty()) {
             store_.report()({EventKind::kRetried, defer.cause, defer.id});
           }
           if (!defer.keep) handlers_.parked(defer.wait);
           const bool kept = defer.keep && result == Deferred::kRecorded;
           Settle(defer.id, kept ? Ledger::Outcome::kKept : Ledger::Outcome::kGone);
         });
}

// The attempts are recorded first: that proves the entry ours, and a crash cannot reset them.
void Settler::Run(Bury bury, const std::string& stream) {
  ++running_;
  const auto kept = std::make_shared<const Bury>(std::move(bury));
  Record({kept->entry.id, kept->entry.failures, 0ms, 0ms, true, false},
         [this, kept, stream](Deferred result) {
           if (result == Deferred::kNotOurs) return Settle(kept->entry.id, Ledger::Outcome::kGone);
           WriteDeadLetter(*kept, stream, result == Deferred::kTrimmed);
         });
}

void Settler::WriteDeadLetter(const Bury& bury, const std::string& stream, bool trimmed) {
  const Scope& scope = store_.report().scope();
  const StoredMessage letter(ToDeadLetter(bury.entry, scope.topic, scope.group, bury.cause), "");
  const auto written = [this, id = bury.entry.id, cause = bury.cause, stream,
                        trimmed](const Status& status) {
    if (!status.ok()) {
      burial_failed_at_ = Clock::now();
      burial_fault_.Fail(store_.report(), "cannot write a dead letter to " + Quoted(stream) + ": " +
                                              status.error().message);
      if (trimmed) store_.report()({EventKind::kTrimmed, kTrimmedWhileFailing, id});
      return Settle(id, trimmed ? Ledger::Outcome::kGone : Ledger::Outcome::kUnburied);
    }
    burial_fault_.Clear(store_.report());
    acker_.Add(id);
    acker_.Flush();
    store_.report()({EventKind::kDeadLettered, "moved to " + Quoted(stream) + ": " + cause, id});
    handlers_.buried(stream);
    Settle(id, Ledger::Outcome::kGone);
  };
  AppendDeadLetter(backend_, stream, letter, lifetime_.Bind(written));
}

// The script sets absolute values, so repeating it is harmless.
void Settler::Record(GroupStore::DeferTerms terms, const std::function<void(Deferred)>& done) {
  const bool leased = handlers_.leased();
  terms.insist = leased && !doubted_.contains(terms.id);
  store_.Defer(terms, lifetime_.Bind([this, terms, done, leased](const Result<Deferred>& result) {
    if (result.ok()) {
      record_fault_.Clear(store_.report());
      // Only the next renewal tells whether another member took the entry, or its group vanished.
      if (leased || *result != Deferred::kNotOurs) {
        backoff_.Reset();
        return done(*result);
      }
    } else {
      record_fault_.Fail(store_.report(),
                         "cannot record a failed attempt: " + result.error().message);
    }
    if (to_repeat_.empty()) timer_.After(backoff_.Next());
    to_repeat_.emplace_back([this, terms, done] { Record(terms, done); });
  }));
}

std::string Settler::fault() const {
  return Clock::now() < burial_failed_at_ + 3 * kDeadLetterRetry ? burial_fault_.cause() : "";
}

void Settler::Settle(EntryId id, Ledger::Outcome outcome) {
  --running_;
  handlers_.settled(id, outcome);
}

}  // namespace redisstream
