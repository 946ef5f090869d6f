#pragma once

#include <optional>
#include <string>

#include "redisstream/model/address.h"
#include "redisstream/model/time.h"
#include "redisstream/runtime/memory_budget.h"

namespace redisstream {

// The process's flags. docs/settings.md says what each one means.
struct Options {
  std::string name = "redisstream";
  std::string socket_folder;
  unsigned socket_mode = 0666;
  std::string log_level = "info";
  std::string log_format = "text";
  std::optional<Address> http_address;
  std::optional<Address> restart_daprd;
  std::size_t memory_budget = MemoryBudget::kDefault;
  Millis shutdown_grace = 5s;
  Millis daprd_idle_timeout = 30min;  // grpc-go's default, which daprd keeps.
  std::string restart_daprd_by = "exit";
  std::string daprd_api_folder;
};

}  // namespace redisstream
