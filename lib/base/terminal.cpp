#include "base/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/host.hpp"
#include "base/text.hpp"

namespace trainer {

Terminal::Terminal(int descriptor)
    : descriptor_(descriptor), has_colour_(host::environment("NO_COLOR").value_or("").empty()) {
  for (const char* variable : {"LANG", "LC_CTYPE", "LC_ALL"}) {
    const std::string locale = lowercase(host::environment(variable).value_or(""));
    if (!locale.empty()) has_unicode_ = locale.find("utf") != std::string::npos;
  }
}

std::optional<Terminal> Terminal::at(int descriptor) {
  if (isatty(descriptor) == 0 || host::environment("TERM") == "dumb") return std::nullopt;
  return Terminal(descriptor);
}

int Terminal::columns() const {
  constexpr int usual = 80;
  winsize size{};
  return ioctl(descriptor_, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual;
}

void Terminal::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor_, text.data(), text.size());
    if (written < 0 && errno != EINTR) return;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::string Terminal::paint(std::string_view text, Colour colour) const {
  if (!has_colour_ || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

}  // namespace trainer
