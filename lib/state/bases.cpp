#include "state/bases.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "nn/weights.hpp"
#include "state/row_json.hpp"

namespace trainer::state {

Bases read_bases(const nn::Tensors& tensors, const Bases& recorded,
                 const std::function<void(const nn::Tensor&, HostTensor)>& take) {
  Bases found;
  for (const nn::Tensor& first : tensors.all()) {
    const nn::Base* base = first.lora.base.get();
    if (base == nullptr || found.contains(base->layer_prefix)) continue;
    // By name, so that the order in which a model declares its tensors does not count.
    std::map<std::string, std::string> digests;
    base->file.read_as_base(tensors, base->layer_prefix, [&](const nn::Tensor& tensor, HostTensor value) {
      Digest own;
      own.add({reinterpret_cast<const char*>(value.data.data()), value.data.size()});
      digests[tensor.name] = own.hexadecimal();
      take(tensor, std::move(value));
    });
    Digest digest;
    for (const auto& [name, own] : digests) digest.add(name + own);
    const BaseRecord& now =
        found[base->layer_prefix] = {base->file.location().name(), "xxh3:" + digest.hexadecimal()};
    const auto before = recorded.find(base->layer_prefix);
    if (before == recorded.end() || before->second.digest == now.digest) continue;
    base->file.place().refuse(fmt::format(
        "{} is not the model that these adapters were trained on: its digest is {}, and that of {} was {}",
        now.path, now.digest, before->second.path, before->second.digest));
  }
  return found;
}

std::string to_json(const Bases& bases) {
  Json json;
  for (const auto& [layer, base] : bases) json[layer] = {{"path", base.path}, {"digest", base.digest}};
  return json.dump();
}

std::optional<Bases> parse_bases(std::string_view json) {
  return parse_json(json, [](const Json& layers) {
    Bases bases;
    for (const auto& item : layers.items())
      bases[item.key()] = {item.value().at("path"), item.value().at("digest")};
    return bases;
  });
}

}  // namespace trainer::state
