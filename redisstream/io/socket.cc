#include "redisstream/io/socket.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <asio/connect.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/error.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/write.hpp>
#include <map>
#include <mutex>
#include <vector>

#include "redisstream/io/loop_impl.h"
#include "redisstream/io/tls.h"

namespace redisstream {
namespace {

using asio::ip::tcp;

// Thousands of readers sit idle, so buffers are small until traffic fills them.
constexpr std::size_t kIdleBuffer = 1024;
constexpr std::size_t kBusyBuffer = std::size_t{64} * 1024;
constexpr std::size_t kEmptyRead = 5;  // "*-1\r\n": a blocked read that found nothing.

// Keeps idle connections known to NATs and load balancers, and finds the ones that they dropped.
void Tune(tcp::socket& socket) {
  std::error_code ignored;
  socket.non_blocking(true, ignored);
  socket.set_option(tcp::no_delay(true), ignored);
  socket.set_option(tcp::socket::keep_alive(true), ignored);
  for (const auto& [option, value] :
       {std::pair{TCP_KEEPIDLE, 15}, {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 3}}) {
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
  }
}

// Which of a name's addresses to try first. One that drops packets uses up a whole attempt, so the
// attempt after a failed one starts further on. Shared, so that a repeated Init gains from it too.
class StartingPoints {
 public:
  static StartingPoints& Shared() {
    static StartingPoints points;
    return points;
  }
  std::size_t Get(const Address& name) {
    const std::lock_guard lock(mutex_);
    const auto found = points_.find(name);
    return found == points_.end() ? 0 : found->second;
  }
  void Set(const Address& name, std::size_t point) {
    const std::lock_guard lock(mutex_);
    points_[name] = point;
  }

 private:
  std::mutex mutex_;
  std::map<Address, std::size_t> points_;
};

}  // namespace

class Socket::State : public std::enable_shared_from_this<State> {
 public:
  State(Loop::Impl& loop, std::shared_ptr<TlsContext> tls, Handlers handlers)
      : loop_(loop), tls_(std::move(tls)), handlers_(std::move(handlers)) {
    ++loop_.handles;
  }
  ~State() { --loop_.handles; }

  void Open(const Address& address) {
    address_ = address;
    if (tls_) {
      SSL_CTX_up_ref(tls_->native.get());
      asio::ssl::context context(tls_->native.get());
      secure_ = std::make_unique<asio::ssl::stream<tcp::socket&>>(socket_, context);
      tls_->Expect(secure_->native_handle(), address.host);
    }
    std::error_code not_numeric;
    asio::ip::make_address(address.host, not_numeric);
    if (not_numeric) {
      resolver_.async_resolve(address.host, address.port, tcp::resolver::numeric_service,
                              Then([this](const auto& endpoints) { Connect(endpoints); }));
    } else {
      std::error_code ignored;  // With no endpoints, the connect fails.
      Connect(resolver_.resolve(address.host, address.port, tcp::resolver::numeric_host, ignored));
    }
  }

  // A write that the kernel takes at once needs no completion, and so wakes no thread.
  void Write(std::string_view bytes) {
    std::error_code left_to_flush;
    if (!secure_ && writing_.empty())
      bytes.remove_prefix(socket_.write_some(asio::buffer(bytes), left_to_flush));
    queued_ += bytes;
    if (writing_.empty() && !queued_.empty()) Flush();
  }

  void HalfClose() {
    half_closing_ = true;
    std::error_code ignored;
    if (writing_.empty()) socket_.shutdown(tcp::socket::shutdown_send, ignored);
  }

  [[nodiscard]] bool accepted() const { return accepted_; }

  void Close() {
    closed_ = true;
    if (const auto next = std::exchange(next_start_, {}); next && !accepted_) {
      StartingPoints::Shared().Set(address_, *next);
    }
    std::error_code ignored;
    resolver_.cancel();
    socket_.close(ignored);
  }

 private:
  template <typename Next>
  struct Step {
    template <typename... Results>
    void operator()(std::error_code error, const Results&... results) const {
      if (self->closed_) return;
      error ? self->Fail(error) : next(results...);
    }
    std::shared_ptr<State> self;
    Next next;
  };

  // A completion handler that goes on with `next` if the operation succeeded.
  template <typename Next>
  asio::executor_binder<Step<Next>, Loop::Impl::Executor> Then(Next next) {
    return loop_.Locked(Step<Next>{shared_from_this(), std::move(next)});
  }

  void Connect(const tcp::resolver::results_type& found) {
    std::vector<tcp::endpoint> endpoints(found.begin(), found.end());
    if (endpoints.size() > 1) {
      const std::size_t start = StartingPoints::Shared().Get(address_) % endpoints.size();
      std::rotate(endpoints.begin(), endpoints.begin() + static_cast<std::ptrdiff_t>(start),
                  endpoints.end());
      next_start_ = start + 1;
    }
    asio::async_connect(socket_, endpoints, Then([this](const tcp::endpoint& /*chosen*/) {
                          accepted_ = true;
                          Tune(socket_);
                          if (!secure_) return Begin();
                          secure_->async_handshake(asio::ssl::stream_base::client,
                                                   Then([this] { Begin(); }));
                        }));
  }

  void Begin() {
    Read();
    handlers_.connected();
  }

  void Read() {
    auto done = Then([this](std::size_t size) {
      handlers_.received({incoming_.data(), size});
      if (size == incoming_.size()) incoming_.resize(kBusyBuffer);
      if (size <= kEmptyRead && incoming_.size() > kIdleBuffer) {
        incoming_ = std::vector<char>(kIdleBuffer);
      }
      if (!closed_) Read();
    });
    secure_ ? secure_->async_read_some(asio::buffer(incoming_), std::move(done))
            : socket_.async_read_some(asio::buffer(incoming_), std::move(done));
  }

  void Flush() {
    writing_.swap(queued_);
    auto done = Then([this](std::size_t /*size*/) {
      writing_.clear();
      if (writing_.capacity() > kBusyBuffer) writing_.shrink_to_fit();
      if (!queued_.empty()) return Flush();
      if (half_closing_) HalfClose();
    });
    secure_ ? asio::async_write(*secure_, asio::buffer(writing_), std::move(done))
            : asio::async_write(socket_, asio::buffer(writing_), std::move(done));
  }

  void Fail(std::error_code error) {
    Close();
    std::optional<Error> explained;
    if (secure_ && error.category() == asio::error::get_ssl_category()) {
      explained = tls_->Explain(secure_->native_handle(), error);
    }
    std::string cause = error.message();
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
      cause = "the server closed the connection";
    } else if (error == asio::error::connection_reset || error == asio::error::broken_pipe) {
      cause = "the connection was reset";
    }
    handlers_.closed(explained.value_or(Error{ErrorKind::kUnsent, cause}));
  }

  Loop::Impl& loop_;
  std::shared_ptr<TlsContext> tls_;
  Handlers handlers_;
  Address address_;
  std::optional<std::size_t> next_start_;  // For the next attempt, should this one not connect.
  tcp::resolver resolver_{loop_.context};
  tcp::socket socket_{loop_.context};
  std::unique_ptr<asio::ssl::stream<tcp::socket&>> secure_;
  std::vector<char> incoming_ = std::vector<char>(kIdleBuffer);
  std::string writing_;
  std::string queued_;
  bool accepted_ = false;
  bool half_closing_ = false;
  bool closed_ = false;
};

Socket::Socket(Loop& loop, const Address& address, std::shared_ptr<TlsContext> tls,
               Handlers handlers)
    : state_(std::make_shared<State>(loop.impl(), std::move(tls), std::move(handlers))) {
  state_->Open(address);
}

Socket::~Socket() { state_->Close(); }
void Socket::Write(std::string_view bytes) { state_->Write(bytes); }
void Socket::HalfClose() { state_->HalfClose(); }
bool Socket::accepted() const { return state_->accepted(); }

}  // namespace redisstream
