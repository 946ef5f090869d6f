#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "redisstream/model/error.h"

namespace redisstream {

struct Address {
  std::string host;
  std::string port;  // Empty if the text named none.

  // Reads host, host:port, [IPv6], [IPv6]:port or a bare IPv6 address.
  static Result<Address> Parse(std::string_view text);

  // Whether the text still holds a template, such as ${HOST}, that nothing has filled in.
  [[nodiscard]] bool IsPlaceholder() const;

  [[nodiscard]] std::string ToString() const;
  auto operator<=>(const Address&) const = default;  // NOLINT(modernize-use-nullptr)
};

// One element of `redisHost`: an address, or redis[s]://[[user]:password@]address[/database].
struct RedisUrl {
  Address address;
  bool tls = false;
  std::string username;
  std::string password;
  int database = 0;

  // Errors never quote the text, which may hold a password.
  static Result<RedisUrl> Parse(std::string_view text);

  bool operator==(const RedisUrl&) const = default;
};

}  // namespace redisstream
