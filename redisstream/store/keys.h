// The names of what we keep in Redis. docs/storage.md describes each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redisstream {

// A topic's keys, all in its stream's cluster slot.
class TopicKeys {
 public:
  explicit TopicKeys(std::string topic);

  [[nodiscard]] const std::string& stream() const { return topic_; }
  [[nodiscard]] std::string State() const { return Key("state"); }
  [[nodiscard]] std::string Members(std::string_view group) const { return Key("members", group); }
  [[nodiscard]] std::string Retries(std::string_view group) const { return Key("retries", group); }
  [[nodiscard]] std::string Notes(std::string_view group) const { return Key("notes", group); }
  [[nodiscard]] std::string Wake(std::string_view group) const { return Key("wake", group); }
  [[nodiscard]] std::string Seen(std::string_view identity) const { return Key("seen", identity); }
  [[nodiscard]] std::string Receipt(std::string_view name) const { return Key("receipt", name); }

  // The keys of each family of scripts, in the order that they expect.
  [[nodiscard]] std::vector<std::string> ForTopic() const { return {topic_, State()}; }
  [[nodiscard]] std::vector<std::string> ForSchedule() const {
    return {topic_, State(), Key("schedule"), Key("bodies")};
  }
  [[nodiscard]] std::vector<std::string> ForGroup(std::string_view group) const {
    return {topic_,      State(),      Members(group),     Retries(group),
            Wake(group), Notes(group), Key("lines", group)};
  }

 private:
  [[nodiscard]] std::string Key(std::string_view kind) const;
  [[nodiscard]] std::string Key(std::string_view kind, std::string_view group) const;

  std::string topic_;
  std::string prefix_;
};

// The registry of one Redis user: its state, its topics, and their due times.
std::vector<std::string> RegistryKeys(std::string_view user);

}  // namespace redisstream
