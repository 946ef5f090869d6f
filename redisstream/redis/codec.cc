#include "redisstream/redis/codec.h"

#include <absl/strings/str_cat.h>
#include <hiredis/hiredis.h>

namespace redisstream {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): as deep as the reply, which hiredis has already walked.
Reply Convert(const redisReply& native) {
  Reply reply;
  switch (native.type) {
    case REDIS_REPLY_INTEGER:
      reply.type = Reply::Type::kInteger;
      reply.integer = native.integer;
      break;
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
    case REDIS_REPLY_ERROR:
      reply.type = native.type == REDIS_REPLY_ERROR ? Reply::Type::kError : Reply::Type::kText;
      reply.text.assign(native.str, native.len);
      break;
    case REDIS_REPLY_ARRAY:
      reply.type = Reply::Type::kArray;
      reply.items.reserve(native.elements);
      for (std::size_t i = 0; i < native.elements; ++i) {
        reply.items.push_back(Convert(*native.element[i]));
      }
      break;
    default:
      break;
  }
  return reply;
}

}  // namespace

// hiredis would call sprintf for each word, and an XREAD that watches topics has thousands.
void AppendCommand(const std::vector<std::string_view>& words, std::string& wire) {
  constexpr std::size_t kFraming = 16;  // Enough for the count, and for each word.
  std::size_t size = wire.size() + kFraming;
  for (const std::string_view word : words) size += word.size() + kFraming;
  wire.reserve(size);
  absl::StrAppend(&wire, "*", words.size(), "\r\n");
  for (const std::string_view word : words) {
    absl::StrAppend(&wire, "$", word.size(), "\r\n");
    wire.append(word).append("\r\n");
  }
}

ReplyParser::ReplyParser() : reader_(redisReaderCreate()) {}
ReplyParser::~ReplyParser() { redisReaderFree(reader_); }

void ReplyParser::Feed(std::string_view bytes) {
  redisReaderFeed(reader_, bytes.data(), bytes.size());
}

Result<std::optional<Reply>> ReplyParser::Next() {
  void* native = nullptr;
  if (redisReaderGetReply(reader_, &native) != REDIS_OK) {
    return Error{ErrorKind::kUnanswered, std::string("not a Redis reply: ") + &reader_->errstr[0]};
  }
  if (native == nullptr) return std::optional<Reply>();
  std::optional reply = Convert(*static_cast<redisReply*>(native));
  freeReplyObject(native);
  return reply;
}

}  // namespace redisstream
