#include "http/http.hpp"

#include <curl/curl.h>

#include <memory>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace trainer::http {
namespace {

std::string take_string(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

class Transfer {
 public:
  explicit Transfer(const Request& request)
      : request_(request), range_(fmt::format("{}-", request.first_byte)) {
    constexpr long connect_seconds = 10;
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "trainer");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.stall_seconds);
    set(CURLOPT_NOBODY, request.receive ? 0L : 1L);
    set(CURLOPT_HEADERFUNCTION, &Transfer::on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    if (request.first_byte > 0) set(CURLOPT_RANGE, range_.c_str());
    if (const auto certificates = host::environment("SSL_CERT_FILE"))
      set(CURLOPT_CAINFO, certificates->c_str());
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &Transfer::on_progress);
    set(CURLOPT_XFERINFODATA, this);
    if (request.json) {
      headers_.reset(curl_slist_append(nullptr, "Content-Type: application/json"));
      set(CURLOPT_HTTPHEADER, headers_.get());
      set(CURLOPT_POSTFIELDS, request.json->c_str());
    }
    if (!request.user.empty()) {
      set(CURLOPT_USERNAME, request.user.c_str());
      set(CURLOPT_PASSWORD, request.password.c_str());
    }
    if (request.token.empty()) return;
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }

  Response run() && {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT)
      refuse("{} is not an http or https address", origin_of(request_.url));
    if (code != CURLE_OK) throw TransientError(curl_easy_strerror(code));
    response_.status = status();
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    return std::move(response_);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); }

  long status() const {
    long code = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  static size_t on_header(const char* data, size_t /*one*/, size_t size, Transfer* self) {
    const std::string_view line(data, size);
    if (const size_t colon = line.find(':'); colon != std::string_view::npos)
      self->response_.headers[lowercase(line.substr(0, colon))] = trim(line.substr(colon + 1));
    return size;
  }

  static int on_progress(Transfer* self, curl_off_t /*to_receive*/, curl_off_t /*received*/,
                         curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    return self->request_.stop.stop_requested() ? 1 : 0;
  }

  // An exception must not pass through libcurl.
  static size_t on_body(const char* data, size_t /*one*/, size_t size, Transfer* self) {
    const long code = self->status();
    if (code != 200 && code != 206) {
      constexpr size_t enough = 2000;
      std::string& complaint = self->response_.complaint;
      complaint.append(data, std::min(size, enough - complaint.size()));
      return size;
    }
    try {
      // A server may ignore the range, and send the whole file.
      self->request_.receive((code == 206 ? self->request_.first_byte : 0) + self->received_, {data, size});
      self->received_ += size;
      return size;
    } catch (...) {
      self->failure_ = std::current_exception();
      return 0;
    }
  }

  const Request& request_;
  std::string range_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  Response response_;
  size_t received_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Response send(const Request& request) { return Transfer(request).run(); }

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
    refuse("{} is not an http or https address", url);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    return lowercase(take_string(text));
  };
  return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT));
}

std::string escaped(std::string_view text) {
  return take_string(curl_easy_escape(nullptr, std::string(text).c_str(), 0));
}

std::string unescaped(std::string_view text) {
  return take_string(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr));
}

}  // namespace trainer::http
