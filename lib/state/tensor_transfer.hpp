#pragma once

#include "comm/communicator.hpp"
#include "graph/sharding.hpp"
#include "runtime/backend.hpp"

namespace trainer::state {

/// Moves tensors between the first rank, which has the files, and the devices of all ranks. They travel in
/// bands of a few MiB. The first rank announces each band, so the others need not know what the files hold.
class TensorTransfer {
 public:
  TensorTransfer(runtime::Backend& backend, const graph::Sharding& sharding, comm::Communicator& world)
      : backend_(backend), sharding_(sharding), world_(world) {}

  /// Like the communicator's, but `work` may call the two methods below. Nothing else may.
  void on_first(const std::function<void()>& work) const;
  /// Gives each rank what it holds of a variable. `value` must have the variable's layout.
  void write(const graph::Variable& variable, const HostTensor& value) const;
  /// Hands over a variable's elements in row-major order: in bands, or whole if it has another layout.
  void read(const graph::Variable& variable, const std::function<void(const HostTensor&)>& take) const;

 private:
  struct Request {
    enum class Kind { stop, write, read };

    Kind kind = Kind::stop;
    graph::BufferId buffer = 0;
    size_t offset = 0;
    int64_t count = 0;
    DType dtype{};

    graph::Variable band() const { return {buffer, offset, {{count}, dtype}}; }
  };

  static std::vector<Request> requests_for(Request::Kind kind, const graph::Variable& variable);
  /// Collective: all ranks get the first one's.
  Request announce(Request request) const;
  void serve() const;
  /// These two are collective, and only the first rank has `bytes`.
  void write_band(const Request& request, std::span<const std::byte> bytes) const;
  void read_band(const Request& request, std::span<std::byte> bytes) const;
  bool is_spread(const Request& request) const { return sharding_.is_scattered(request.buffer); }
  std::vector<int> piece_sizes(const Request& request) const;

  runtime::Backend& backend_;
  const graph::Sharding& sharding_;
  comm::Communicator& world_;
};

}  // namespace trainer::state
