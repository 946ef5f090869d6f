#include "component/ops/metrics.h"

#include <limits>

#include "component/ops/exposition.h"

namespace redisstream {
namespace {

using enum EventKind;
using Metric = Exposition::Metric;
using prometheus::MetricType;

// A topic that is only published to has no closing, so its series go after this long unused.
constexpr Millis kSweepInterval = 10min;

struct Counter {
  EventKind kind;
  bool of_feed;  // Shown from 0, so that rate() sees the first event.
  Metric metric;
};

constexpr Metric kDropped{"dropped_total", MetricType::Counter,
                          "Entries that this group will not get handled, by reason."};
constexpr Metric kAge{"message_age_seconds", MetricType::Histogram,
                      "Time from the publish to each delivery."};
constexpr Metric kReconnects{"reconnects_total", MetricType::Counter,
                             "Connections to Redis made after a failure."};
constexpr Metric kReady{"ready", MetricType::Gauge, "1 while /readyz answers 200."};
constexpr Metric kDroppedLogLines{"log_lines_dropped_total", MetricType::Counter,
                                  "Log lines that standard error did not take."};
constexpr Metric kMemoryBudget{"memory_budget_bytes", MetricType::Gauge, "--memory-budget."};
constexpr Metric kMemoryHeld{"memory_held_bytes", MetricType::Gauge,
                             "How much of the memory budget is taken, by use."};
constexpr auto kCounters = std::to_array<Counter>({
    {kPublished, false, {"published_total", MetricType::Counter, "Messages stored in the stream."}},
    {kPublishFailed,
     false,
     {"publish_failures_total", MetricType::Counter, "Messages whose publish failed."}},
    {kScheduled,
     false,
     {"scheduled_total", MetricType::Counter, "Messages accepted with a delay."}},
    {kDuplicate,
     false,
     {"duplicates_total", MetricType::Counter, "Messages confirmed, and not stored again."}},
    {kExpired, false, {"expired_total", MetricType::Counter, "Entries that a janitor removed."}},
    {kDelivered, true, {"delivered_total", MetricType::Counter, "Deliveries sent to daprd."}},
    {kAcked, true, {"acked_total", MetricType::Counter, "Entries that were handled."}},
    {kRetried, true, {"retried_total", MetricType::Counter, "Failed attempts that get another."}},
    {kClaimed,
     true,
     {"claimed_total", MetricType::Counter,
      "Entries taken from dead members or foreign consumers."}},
    {kKeysFull,
     false,
     {"keys_full_total", MetricType::Counter,
      "Times that reading stopped because too many entries wait behind their keys."}},
    {kFault,
     true,
     {"faults_total", MetricType::Counter, "Steps that failed, each with its cause in the log."}},
});

}  // namespace

void Metrics::On(const Scope& scope, const Event& event) {
  if (event.kind >= kWarning && event.kind < kOpened) return;
  if (event.kind == kReconnected) {
    reconnects_[scope.component] += event.count;
    return;
  }
  Series& series = SeriesFor(scope);
  series.touched = true;
  series.counts.at(static_cast<std::size_t>(event.kind)) += event.count;
  if (event.kind == kDelivered) {
    const double age = std::chrono::duration<double>(event.age).count();
    ++series.ages.at(static_cast<std::size_t>(
        std::lower_bound(kAgeBounds.begin(), kAgeBounds.end(), age) - kAgeBounds.begin()));
    series.age_sum += age;
  } else if (event.kind == kOpened || event.kind == kClosed) {
    series.open = event.kind == kOpened;
    series.closed = !series.open;
    if (series.closed) ++closed_;
  }
}

Metrics::Series& Metrics::SeriesFor(const Scope& scope) {
  if (const auto found = series_.find(scope); found != series_.end()) return found->second;
  if (series_.size() >= kMostScopes) Sweep();
  return series_[series_.size() < kMostScopes
                     ? scope
                     : Scope{scope.component, std::string(kOverflowTopic)}];
}

void Metrics::Sweep() {
  const bool due = Clock::now() >= swept_at_ + kSweepInterval;
  if (std::exchange(closed_, 0) == 0 && !due) return;
  if (due) swept_at_ = Clock::now();
  for (auto entry = series_.begin(); entry != series_.end();) {
    Series& series = entry->second;
    const bool unused = due && !std::exchange(series.touched, false) && !series.open;
    entry = series.closed || unused ? series_.erase(entry) : std::next(entry);
  }
}

void Metrics::Expose(const Scope& scope, const Series& series, Exposition& out) {
  const bool feed = series.open || series.closed;
  const auto count = [&](EventKind kind) {
    return static_cast<double>(series.counts.at(static_cast<std::size_t>(kind)));
  };
  for (const Counter& counter : kCounters) {
    const bool from_zero =
        (feed && counter.of_feed) || (counter.kind == kPublishFailed && count(kPublished) > 0);
    if (from_zero || count(counter.kind) > 0) out.Set(counter.metric, scope, count(counter.kind));
  }
  for (const EventKind reason :
       {kFiltered, kSkipped, kStale, kLagged, kGivenUp, kDeadLettered, kTrimmed}) {
    if (feed || count(reason) > 0) out.Set(kDropped, scope, count(reason), "reason", Name(reason));
  }
  if (count(kDelivered) == 0) return;
  auto& histogram = out.Add(kAge, scope).histogram;
  histogram.sample_sum = series.age_sum;
  for (std::size_t i = 0; i < series.ages.size(); ++i) {
    histogram.sample_count += series.ages.at(i);
    histogram.bucket.push_back(
        {histogram.sample_count,
         i < kAgeBounds.size() ? kAgeBounds.at(i) : std::numeric_limits<double>::infinity()});
  }
}

std::string Metrics::Scrape(const Instances& instances, bool ready,
                            std::int64_t dropped_log_lines) {
  Exposition out;
  out.Add(kReady).gauge.value = ready ? 1 : 0;
  out.Add(kDroppedLogLines).counter.value = static_cast<double>(dropped_log_lines);
  const MemoryBudget& budget = instances.budget();
  out.Add(kMemoryBudget).gauge.value = static_cast<double>(budget.bytes());
  for (const auto& [use, name] : {std::pair(MemoryBudget::Use::kReading, "reading"),
                                  std::pair(MemoryBudget::Use::kPublishing, "publishing")}) {
    auto& sample = out.Add(kMemoryHeld);
    sample.label.push_back({"use", name});
    sample.gauge.value = static_cast<double>(budget.held(use));
  }
  for (const auto& [scope, series] : series_) Expose(scope, series, out);
  for (Client* client : instances.Clients()) {
    const std::string& name = client->report().scope().component;
    out.Set(kReconnects, {name}, static_cast<double>(reconnects_[name]));
    ExposeGauges(*client, kMostScopes, out);
  }
  Sweep();
  const auto removed = [&](const std::string& label) { return !instances.HasLabel(label); };
  std::erase_if(reconnects_, [&](const auto& entry) { return removed(entry.first); });
  std::erase_if(series_, [&](const auto& entry) {
    return entry.first != Scope{} && removed(entry.first.component);  // The process's own stays.
  });
  return out.ToText();
}

}  // namespace redisstream
