#include "state/tensor_transfer.hpp"

namespace trainer::state {

void TensorTransfer::on_first(const std::function<void()>& work) const {
  std::exception_ptr failure;
  if (world_.is_first()) {
    try {
      work();
    } catch (const comm::MissingRanks&) {
      throw;
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    announce({});
  } else {
    serve();
  }
  world_.together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void TensorTransfer::serve() const {
  for (Request request = announce({}); request.kind != Request::Kind::stop; request = announce({}))
    request.kind == Request::Kind::write ? write_band(request, {}) : read_band(request, {});
}

TensorTransfer::Request TensorTransfer::announce(Request request) const {
  world_.broadcast(std::as_writable_bytes(std::span(&request, 1)));
  return request;
}

std::vector<TensorTransfer::Request> TensorTransfer::requests_for(Request::Kind kind,
                                                                  const graph::Variable& variable) {
  constexpr int64_t band_elements = 1 << 20;
  const DType dtype = variable.type.dtype;
  std::vector<Request> requests;
  for (int64_t first = 0; first < variable.type.elements(); first += band_elements) {
    requests.push_back({kind, variable.buffer, variable.offset + first * size_of(dtype),
                        std::min(band_elements, variable.type.elements() - first), dtype});
  }
  return requests;
}

std::vector<int> TensorTransfer::piece_sizes(const Request& request) const {
  std::vector<int> sizes(world_.size());
  for (int rank = 0; rank < world_.size(); ++rank)
    sizes[rank] = static_cast<int>(sharding_.piece_of(request.band(), rank).variable.type.bytes());
  return sizes;
}

void TensorTransfer::write(const graph::Variable& variable, const HostTensor& value) const {
  for (const Request& request : requests_for(Request::Kind::write, variable)) {
    write_band(announce(request),
               std::span(value.data).subspan(request.offset - variable.offset, request.band().type.bytes()));
  }
}

void TensorTransfer::write_band(const Request& request, std::span<const std::byte> bytes) const {
  const graph::Variable own =
      is_spread(request) ? sharding_.piece_of(request.band()).variable : request.band();
  std::vector<std::byte> received(own.type.bytes());
  if (is_spread(request)) {
    world_.scatter_from_first(bytes, piece_sizes(request), received);
  } else {
    std::ranges::copy(bytes, received.begin());
    world_.broadcast(received);
  }
  if (!received.empty()) backend_.write(own, received);
}

void TensorTransfer::read(const graph::Variable& variable,
                          const std::function<void(const HostTensor&)>& take) const {
  const bool is_row_major = variable.type.lies_as({});
  HostTensor whole = is_row_major ? HostTensor() : HostTensor(variable.type);
  for (const Request& request : requests_for(Request::Kind::read, variable)) {
    HostTensor band(request.band().type);
    is_spread(request) ? read_band(announce(request), band.data) : backend_.read(request.band(), band.data);
    is_row_major ? take(band)
                 : void(std::ranges::copy(band.data, &whole.data[request.offset - variable.offset]));
  }
  if (!is_row_major) take(contiguous(std::move(whole)));
}

void TensorTransfer::read_band(const Request& request, std::span<std::byte> bytes) const {
  const graph::Variable own = sharding_.piece_of(request.band()).variable;
  std::vector<std::byte> sent(own.type.bytes());
  if (!sent.empty()) backend_.read(own, sent);
  world_.gather_to_first(sent, piece_sizes(request), bytes);
}

}  // namespace trainer::state
