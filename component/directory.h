#pragma once

#include <list>

#include "component/instance.h"

namespace redisstream {

// Keeps the instances, and decides which of them a caller means.
//
// A daprd has one connection for each Component, so a known connection settles it. For a new one,
// the process ID does. Where that is hidden, only the history of the connections is left to go by.
class Directory {
 public:
  // The instance that this Init reloads, or a new one. `group` is the Init's consumerID.
  Instance& ForInit(const Caller& caller, std::string_view group);

  // Null if the caller has made no Init. An error if it could be one of several daprds.
  Result<Instance*> ForCall(const Caller& caller);

  // Gives an instance that is about to come into use a label that no other in use has.
  void Label(Instance& instance) const;

  // Forgets the removed instances that nobody can call again, and the oldest if there are many.
  void Prune();

  std::list<Instance>& all() { return instances_; }
  [[nodiscard]] const std::list<Instance>& all() const { return instances_; }

 private:
  Instance* Identify(const Caller& caller);
  std::vector<Instance*> Hidden(const std::string& component, Instance::State state);

  std::list<Instance> instances_;
};

}  // namespace redisstream
