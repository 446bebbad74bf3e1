#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

const std::map<std::string, Operator>& operator_table() {
  static const std::map<std::string, Operator> table = [] {
    std::map<std::string, Operator> all;
    for (const auto family :
         {size_operators, creation_operators, random_operators, elementwise_operators, reduction_operators,
          view_operators, indexing_operators, product_operators, convolution_operators, pooling_operators,
          resampling_operators, norm_operators, recurrent_operators, loss_operators}) {
      for (const OperatorRow& row : family()) {
        for (const std::string& name : split(row.names, ' ')) all[name] = row.apply;
      }
    }
    return all;
  }();
  return table;
}

}  // namespace

FoundOperator find_operator(const std::string& target) {
  std::string name = target.starts_with("aten.") ? target.substr(5) : target;
  if (name.ends_with(".default")) name.resize(name.rfind('.'));
  const auto& table = operator_table();
  if (const auto found = table.find(name); found != table.end()) return {&found->second};
  const size_t end = std::min(name.find('.'), name.size());
  if (end == 0 || name[end - 1] != '_') return {};
  const auto found = table.find(name.erase(end - 1, 1));
  return found == table.end() ? FoundOperator() : FoundOperator{&found->second, true};
}

}  // namespace trainer::exported
