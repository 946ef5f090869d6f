#include "component/ops/log.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <nlohmann/json.hpp>

#include "component/ops/event_names.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

using enum EventKind;

constexpr Millis kSummaryInterval = 10s;
constexpr Millis kLogRetry = 10ms;

// At the exit, how long the reader may take nothing, and how long it may take in all.
constexpr Millis kReaderSilenceLimit = 2s;
constexpr Millis kLastLinesLimit = 10s;

class OutputSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit OutputSink(LogOutput& output) : output_(output) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    output_.Add({line.data(), line.size()});
  }
  void flush_() override {}

  LogOutput& output_;
};

// A skip is no warning: under `live` it is what was asked for, at every reopening.
spdlog::level::level_enum LevelOf(EventKind kind) {
  switch (kind) {
    case kPublished:
    case kScheduled:
    case kDuplicate:
    case kDelivered:
    case kAcked:
      return spdlog::level::debug;
    case kRetried:
    case kStale:
    case kLagged:
    case kGivenUp:
    case kDeadLettered:
    case kTrimmed:
    case kStuck:
    case kKeysFull:
    case kWarning:
    case kPaused:
    case kAlertRaised:
      return spdlog::level::warn;
    case kPublishFailed:
    case kFault:
      return spdlog::level::err;
    default:
      return spdlog::level::info;
  }
}

// Changes of state are never summed up. Other events are about entries, or are trouble.
bool IsState(EventKind kind) { return kind >= kNotice || kind == kRecovered; }
bool CountsEntries(EventKind kind) { return kind <= kPublishFailed; }

std::string AsJson(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Whom the line is about comes first, as the text can be long. The event's name is left out where
// the level or the text already says it.
std::string PlainLine(const nlohmann::ordered_json& fields, EventKind kind,
                      const std::string& text) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& key) {
    if (fields.contains(key)) words.push_back(key + '=' + AsJson(fields.at(key)));
  };
  for (const char* key : {"topic", "group", "component"}) add(key);
  const std::string name(Name(kind));
  if (kind != kWarning && !(text + ' ').starts_with(name + ' ')) words.push_back(name + ':');
  words.push_back(text);
  for (const char* key : {"id", "count"}) add(key);
  return Printable(Join(words, " "));
}

}  // namespace

Log::Log(Loop& loop, const Options& options)
    : json_(options.log_format == "json"),
      logger_(std::make_shared<spdlog::logger>("", std::make_shared<OutputSink>(output_))),
      timer_(loop, [this] { Summarise(); }),
      drain_(loop, [this] { Drain(); }) {
  logger_->set_level(spdlog::level::from_str(options.log_level));
  logger_->set_pattern(
      json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
      spdlog::pattern_time_type::utc);
}

// Trouble with another cause is no repeat, and neither is trouble after a recovery.
void Log::On(const Scope& scope, const Event& event) {
  if (!logger_->should_log(LevelOf(event.kind)) && !IsState(event.kind)) return;
  if (event.kind == kClosed) Forget(scope, {});
  if (event.kind == kRecovered) Forget(scope, kFault);
  if (IsState(event.kind)) return Write(scope, event, false);
  const bool by_cause =
      event.kind == kFault || event.kind == kWarning || event.kind == kPublishFailed;
  const auto [found, first] =
      repeats_.try_emplace({scope, event.kind, std::string(by_cause ? event.detail : "")});
  if (!first) {
    found->second = {found->second.count + event.count, std::string(event.detail), event.id};
    return;
  }
  Write(scope, event, false);
  timer_.NoLaterThan(Clock::now() + kSummaryInterval);
}

void Log::Write(const Scope& scope, const Event& event, bool summary) {
  Drain();  // A reader that has caught up makes room for this line.
  Append(scope, event, summary);
  Drain();
}

// True if no line is left waiting.
bool Log::Drain() {
  while (output_.WriteWaiting()) {
    const std::int64_t gap = output_.TakeGap();
    if (gap == 0) return true;
    const std::string text =
        std::to_string(gap) + " log lines were dropped, because standard error did not take them";
    Append({}, {kFault, text}, false);
  }
  drain_.NoLaterThan(Clock::now() + kLogRetry);
  return false;
}

void Log::Append(const Scope& scope, const Event& event, bool summary) {
  std::string text(event.detail.empty() ? Name(event.kind) : event.detail);
  if (event.kind == kRecovered) text = "this fault is over: " + text;
  if (summary) text += " (repeated)";
  nlohmann::ordered_json fields;
  if (!scope.component.empty()) fields["component"] = scope.component;
  if (!scope.topic.empty()) fields["topic"] = scope.topic;
  if (!scope.group.empty()) fields["group"] = scope.group;
  if (event.id) fields["id"] = event.id->ToString();
  if (summary || CountsEntries(event.kind)) fields["count"] = event.count;
  std::string line;
  if (json_) {
    fields["event"] = Name(event.kind);
    fields["msg"] = text;
    line = AsJson(fields).substr(1);  // The pattern has opened the object.
  } else {
    line = PlainLine(fields, event.kind, text);
  }
  logger_->log(LevelOf(event.kind), spdlog::string_view_t(line));
}

bool Log::WriteRepeats(const Key& key, Repeats& repeats) {
  if (repeats.count == 0) return false;
  Write(std::get<Scope>(key),
        {std::get<EventKind>(key), repeats.detail, repeats.id, std::exchange(repeats.count, 0)},
        true);
  return true;
}

void Log::Forget(const Scope& scope, std::optional<EventKind> only) {
  auto entry = repeats_.lower_bound({scope, only.value_or(EventKind{}), ""});
  while (entry != repeats_.end() && std::get<Scope>(entry->first) == scope &&
         (!only || std::get<EventKind>(entry->first) == only)) {
    WriteRepeats(entry->first, entry->second);
    entry = repeats_.erase(entry);
  }
}

void Log::Summarise() {
  for (auto entry = repeats_.begin(); entry != repeats_.end();) {
    entry = WriteRepeats(entry->first, entry->second) ? std::next(entry) : repeats_.erase(entry);
  }
  if (!repeats_.empty()) timer_.After(kSummaryInterval);
}

void Log::Flush() {
  Summarise();
  timer_.At(kNever);
  drain_.At(kNever);
}

void Log::Finish() {
  const TimePoint limit = Clock::now() + kLastLinesLimit;
  while (!Drain() && Clock::now() < limit) {
    if (!output_.AwaitRoom(kReaderSilenceLimit)) return;
  }
}

}  // namespace redisstream
