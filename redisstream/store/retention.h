// Commands that look after a topic. They report what they trim or destroy.
#pragma once

#include <set>

#include "redisstream/store/backend.h"
#include "redisstream/store/upkeep_replies.h"

namespace redisstream {

// An instance's retention settings, each as "setting:value". Unset ones are left out.
std::vector<std::string> LimitsToAnnounce(const UpkeepSettings& settings);

// Stores the limits that apply: deadLetterTTL on a stream of dead letters, the rest on any other.
// An instance that only reads the topic gives its groups in `only_reads_in`. Its limits then spare
// what other groups have yet to handle.
void Announce(Backend& backend, const std::string& topic, const std::vector<std::string>& limits,
              const std::set<std::string>& only_reads_in, Millis valid_for,
              Callback<Announced> done);

struct TrimTerms {
  // trimAcked spares an entry for this long, and waits this long for a live group's lapsed members.
  Millis grace;
  bool continued;  // This step follows straight on from one that left more to do.
};

// Reports what a step of trim.lua removed, and what groups lost.
void ReportTrim(const Reporter& report, const Fields& step);

// Takes or renews the janitor's lease, and if that succeeds, trims a bounded amount. `audited` is
// from the last turn: a crowded topic is left alone while that still holds and nothing is due.
void RunJanitor(Backend& backend, const std::string& topic, const std::string& token, Millis lease,
                const TrimTerms& terms, const std::string& audited, Callback<JanitorStep> done);
void ResignAsJanitor(Backend& backend, const std::string& topic, const std::string& token,
                     Callback<Ok> done);

// With `trim`, a stream that has no janitor is trimmed first. Without, nothing is written. A topic
// with many groups takes many short steps, so its figures are not all of one moment.
void Survey(Backend& backend, const std::string& topic, std::optional<TrimTerms> trim,
            Callback<TopicFigures> done);

// Destroys a live group that is past its inactiveThreshold, or forgets one that is gone, unless a
// member has had it open within `grace`.
void ExpireGroup(Backend& backend, const std::string& topic, const std::string& group, Millis grace,
                 Callback<Ok> done);

// Deletes a topic's state if nothing is left to look after. `done` learns whether it did.
void ForgetTopic(Backend& backend, const std::string& topic, Callback<bool> done);

}  // namespace redisstream
