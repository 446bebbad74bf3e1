#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>

/// Requests to web servers, through libcurl.
namespace trainer::http {

/// A failure that may pass: no connection, a cut transfer, or a server that is busy.
class TransientError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Request {
  std::string url;
  std::string token;
  size_t first_byte = 0;
  /// Takes the body of a successful response, piece by piece, with each piece's place in the file. Without it
  /// only the headers are asked for.
  std::function<void(size_t offset, std::string_view bytes)> receive;
  std::optional<std::string> json;  ///< The body, which makes it a POST.
  std::string user;                 ///< With `password`, for a server that takes no token.
  std::string password;
  long stall_seconds = 30;  ///< How long the transfer may stand still.
  std::stop_token stop;     ///< Ends the transfer within about a second.
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  std::string redirect;                        ///< An absolute URL, if the response is one.
  std::string complaint;                       ///< The start of the body, if the request did not succeed.

  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// One exchange. It follows no redirect, so that the caller decides where the token goes.
Response send(const Request& request);

/// The scheme, host and port.
std::string origin_of(const std::string& url);
/// Percent-encodes one part of a path.
std::string escaped(std::string_view text);
std::string unescaped(std::string_view text);

}  // namespace trainer::http
