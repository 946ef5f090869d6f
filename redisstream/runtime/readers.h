#pragma once

#include <map>
#include <memory>
#include <vector>

#include "redisstream/store/backend.h"

namespace redisstream {

// An instance's connections for blocking reads: at most `maxReaders` on each node. A feed borrows
// one for each read, so a feed that has stopped reading holds none.
class Readers {
 public:
  // A reader that nobody has borrowed for `idle_limit` is closed.
  Readers(Backend& backend, std::size_t most, Millis idle_limit);

  // Null if none is free. Dropping the pointer gives the reader back. `recall` must end the
  // borrower's read.
  std::shared_ptr<Lane> Borrow(const std::string& topic, std::function<void()> recall);

  // Recalls the readers, so that Redis has those connections back at once.
  void OnCrowded();

 private:
  struct Reader {
    std::shared_ptr<Lane> lane;
    TimePoint borrowed_at{};
    std::function<void()> recall{};

    [[nodiscard]] bool free() const { return lane.use_count() == 1; }
  };

  void CloseIdle();

  Router& router_;
  const std::size_t most_;
  const Millis idle_limit_;
  std::map<Address, std::vector<Reader>> nodes_;
  Timer timer_;
};

}  // namespace redisstream
