#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/sim/checks/checks.h"
#include "tests/sim/text.h"

namespace redisstream::sim {

// A run in words, and a digest of it that two runs share only if they did exactly the same.
class Trace {
 public:
  // What is printed as it happens.
  enum class Echo { kNothing, kEvents, kEventsAndCommands };
  using Index = std::optional<std::size_t>;

  Trace(const History& history, Echo echo) : history_(history), echo_(echo) {}

  // `topic` and `message` say what the line is about, if anything.
  template <typename... Parts>
  void Note(Index topic, Index message, std::string_view who, const Parts&... parts) {
    Add(topic, message, who, Cat(parts...));
  }
  void NoteCommand(std::string_view who, std::string_view command, std::string_view reply);

  // Prints the lines that bear on a violation: those about its messages, and the faults and events
  // of its topic at the time.
  void Explain(const Violation& violation) const;

  [[nodiscard]] std::uint64_t digest() const { return digest_; }

 private:
  struct Line {
    TimePoint time;
    Index topic;
    Index message;
    std::string who;
    std::string text;
  };

  void Add(Index topic, Index message, std::string_view who, std::string text);
  void Print(const Line& line) const;
  void Digest(std::string_view bytes);

  const History& history_;
  const Echo echo_;
  std::vector<Line> lines_;
  std::uint64_t digest_ = 0;
};

}  // namespace redisstream::sim
