#include "component/directory.h"

#include <algorithm>

#include "redisstream/model/settings_checks.h"
#include "redisstream/model/text.h"

namespace redisstream {
namespace {

constexpr std::size_t kMostRemoved = 100;

// grpc-go opens a second connection when the first runs out of stream IDs, after 805 million calls.
constexpr std::uint64_t kCallsPerConnection = 800'000'000;

}  // namespace

Instance* Directory::Identify(const Caller& caller) {
  const auto found = std::ranges::find_if(instances_, [&](const Instance& instance) {
    return instance.component == caller.component && instance.process == caller.process &&
           (caller.process != kHiddenProcess || instance.connections.contains(caller.connection));
  });
  return found == instances_.end() ? nullptr : &*found;
}

std::vector<Instance*> Directory::Hidden(const std::string& component, Instance::State state) {
  std::vector<Instance*> found;
  for (Instance& instance : instances_) {
    if (instance.component == component && instance.process == kHiddenProcess &&
        instance.state == state && instance.settings && instance.inits == 0) {
      found.push_back(&instance);
    }
  }
  return found;
}

// A hidden daprd that reloads or restarts has closed its old connection first. So its instance is
// one that is not connected: by preference one with its consumerID, and then the last to go. An
// idle one with another consumerID is left alone, since its own daprd may come back to it. Per-pod
// ones count as the same, because {uuid} changes at each Init.
Instance& Directory::ForInit(const Caller& caller, std::string_view group) {
  if (Instance* known = Identify(caller)) return *known;
  if (caller.process == kHiddenProcess) {
    std::vector<Instance*> earlier = Hidden(caller.component, Instance::State::kIdle);
    std::erase_if(earlier, [&](const Instance* idle) {
      const std::string& before = idle->settings->group;
      return before != group && !(LooksPerPod(before) && LooksPerPod(group));
    });
    std::ranges::copy(Hidden(caller.component, Instance::State::kRemoved),
                      std::back_inserter(earlier));
    const auto likelihood = [&](const Instance* instance) {
      return std::pair(instance->settings->group == group, instance->disconnected_at);
    };
    if (!earlier.empty()) return *std::ranges::max(earlier, {}, likelihood);
  }
  return instances_.emplace_back(Instance{caller.component, caller.process});
}

Result<Instance*> Directory::ForCall(const Caller& caller) {
  if (Instance* known = Identify(caller)) return known->settings ? known : nullptr;
  if (caller.process != kHiddenProcess) return nullptr;
  std::vector<Instance*> possible = Hidden(caller.component, Instance::State::kIdle);
  for (Instance* busy : Hidden(caller.component, Instance::State::kConnected)) {
    if (busy->calls >= kCallsPerConnection) possible.push_back(busy);
  }
  if (possible.empty()) possible = Hidden(caller.component, Instance::State::kRemoved);
  if (possible.size() <= 1) return possible.empty() ? nullptr : possible.front();
  return Invalid("several daprds with a Component " + Quoted(caller.component) +
                 " have disconnected, and we cannot see their process IDs to tell which has come "
                 "back: daprd must be restarted. Give each a process of ours, or share a PID "
                 "namespace with them");
}

// An instance keeps its earlier label if it can, so that a reload does not rename it.
void Directory::Label(Instance& instance) const {
  if (instance.in_use()) return;
  const auto taken = [&] {
    return std::ranges::any_of(instances_, [&](const Instance& other) {
      return other.in_use() && other.label == instance.label;
    });
  };
  if (instance.settings && !taken()) return;
  instance.label = instance.component;
  for (int number = 2; taken(); ++number)
    instance.label = instance.component + '#' + std::to_string(number);
}

void Directory::Prune() {
  const auto removed = [](const Instance& instance) {
    return !instance.in_use() && instance.connections.empty() && instance.streams.empty();
  };
  auto count = static_cast<std::size_t>(std::ranges::count_if(instances_, removed));
  instances_.remove_if([&](const Instance& instance) {
    const bool forget = removed(instance) &&
                        (count > kMostRemoved || !instance.settings || HasExited(instance.process));
    if (forget) --count;
    return forget;
  });
}

}  // namespace redisstream
