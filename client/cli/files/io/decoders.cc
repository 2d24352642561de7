#include "files/io/decoders.h"

#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstdint>
#include <utility>

#include "engram/status.h"

namespace engram::files {
namespace {

class GzipDecoder final : public Decoder {
 public:
  ~GzipDecoder() override { inflateEnd(&stream_); }

  bool Start() { return inflateInit2(&stream_, 16 + MAX_WBITS) == Z_OK; }  // 16 asks for gzip

  absl::Status Convert(std::string_view* in, bool last, std::span<char>* out) override {
    // A file may hold several members in a row, as `cat a.gz b.gz` and bgzip make it.
    if (result_ == Z_STREAM_END && !in->empty()) Reset();
    stream_.next_in = reinterpret_cast<const Bytef*>(in->data());
    stream_.avail_in = in->size();
    stream_.next_out = reinterpret_cast<Bytef*>(out->data());
    stream_.avail_out = out->size();
    result_ = inflate(&stream_, Z_NO_FLUSH);
    in->remove_prefix(in->size() - stream_.avail_in);
    *out = out->last(stream_.avail_out);
    if (result_ == Z_OK || result_ == Z_STREAM_END || (result_ == Z_BUF_ERROR && !last)) return {};
    if (result_ == Z_BUF_ERROR) return Invalid("the gzip data is cut short");
    return Invalid("the gzip data is damaged: %s", stream_.msg ? stream_.msg : zError(result_));
  }

  void Reset() override { result_ = inflateReset(&stream_); }

 private:
  z_stream stream_{};
  int result_ = Z_OK;
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(iconv_t converter, std::string encoding)
      : converter_(converter), encoding_(std::move(encoding)) {}
  ~TextDecoder() override { iconv_close(converter_); }

  absl::Status Convert(std::string_view* in, bool last, std::span<char>* out) override {
    // Null at the end asks for a letter that was held back in case an accent followed.
    char* from = last && in->empty() ? nullptr : const_cast<char*>(in->data());
    char* to = out->data();
    size_t unread = in->size();
    size_t room = out->size();
    const int error = iconv(converter_, &from, &unread, &to, &room) == SIZE_MAX ? errno : 0;
    in->remove_prefix(in->size() - unread);
    *out = out->last(room);
    if (error == EINVAL && last) return Invalid("the text is cut short inside a character");
    if (error != EILSEQ) return absl::OkStatus();
    return Invalid("is not text in %s; name its encoding with --encoding", Quoted(encoding_));
  }

  void Reset() override { iconv(converter_, nullptr, nullptr, nullptr, nullptr); }

 private:
  iconv_t converter_;
  std::string encoding_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Decoder>> NewGzipDecoder() {
  auto decoder = std::make_unique<GzipDecoder>();
  if (!decoder->Start()) return absl::ResourceExhaustedError("zlib could not start");
  return decoder;
}

absl::StatusOr<std::unique_ptr<Decoder>> NewTextDecoder(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return Invalid("--encoding: %s is not known; `iconv --list` shows the names", Quoted(encoding));
  }
  return std::make_unique<TextDecoder>(converter, encoding);
}

}  // namespace engram::files
