#include "tests/sim/trace.h"

#include <algorithm>

#include "tests/sim/resp.h"
#include "tests/sim/scheduler.h"

namespace redisstream::sim {
namespace {

constexpr Millis kLeadIn = 2 * kLease;  // A fault can take this long to show.
constexpr std::size_t kMostLines = 120;

std::string Abridged(const Reply& value) {
  constexpr std::size_t kLongestWord = 60;
  if (value.type == Reply::Type::kInteger) return std::to_string(value.integer);
  if (value.IsNil()) return "nil";
  if (value.type == Reply::Type::kError) return value.text;
  if (value.type == Reply::Type::kText) {
    return value.text.size() > kLongestWord ? Cat('(', value.text.size(), " bytes)") : value.text;
  }
  std::string list;
  for (const Reply& item : value.items) list += (list.empty() ? "" : " ") + Abridged(item);
  return '[' + list + ']';
}

}  // namespace

void Trace::Add(Index topic, Index message, std::string_view who, std::string text) {
  Digest(text);
  lines_.push_back({Now(), topic, message, std::string(who), std::move(text)});
  if (echo_ != Echo::kNothing) Print(lines_.back());
}

void Trace::NoteCommand(std::string_view who, std::string_view command, std::string_view reply) {
  Digest(command);
  Digest(reply);
  if (echo_ != Echo::kEventsAndCommands) return;
  Print({Now(),
         {},
         {},
         std::string(who),
         Abridged(Decode(command)) + " -> " + Abridged(Decode(reply))});
}

void Trace::Digest(std::string_view bytes) {
  constexpr std::uint64_t kPrime = 1099511628211;
  const auto time = static_cast<std::uint64_t>(Now().time_since_epoch().count());
  digest_ = (digest_ * kPrime + time) ^ std::hash<std::string_view>()(bytes);
}

void Trace::Print(const Line& line) const {
  std::cout << std::right << std::setw(10) << Cat(line.time) << ' ' << std::left << std::setw(7)
            << line.who << std::setw(12) << (line.topic ? history_.topics[*line.topic].name : "")
            << (line.message ? History::Payload(*line.message) + ' ' : "") << line.text << '\n'
            << std::flush;
}

void Trace::Explain(const Violation& violation) const {
  const Span span{violation.span.from - kLeadIn, violation.span.until};
  std::vector<const Line*> chosen;
  for (const Line& line : lines_) {
    const bool bears = line.message ? std::ranges::count(violation.messages, *line.message) > 0
                                    : span.Contains(line.time) &&
                                          line.topic.value_or(violation.topic) == violation.topic;
    if (bears) chosen.push_back(&line);
  }
  std::size_t left_out = 0;
  std::size_t told =
      0;  // In the middle of a long story, only lines about the messages are printed.
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const bool near_an_end = i < kMostLines / 2 || i + kMostLines / 2 >= chosen.size();
    if (!near_an_end && chosen[i]->message) ++told;
    if (!near_an_end && (!chosen[i]->message || told > kMostLines)) {
      ++left_out;
      continue;
    }
    if (left_out > 0) std::cout << "       ... " << std::exchange(left_out, 0) << " more lines\n";
    Print(*chosen[i]);
  }
}

}  // namespace redisstream::sim
