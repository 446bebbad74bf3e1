#include "exported/operators.hpp"
#include "nn/functional.hpp"

namespace trainer::exported {
namespace {

/// Advances the states by one step. The two products are those of the step's input and of the hidden state.
using Cell = void (*)(Value from_input, Value from_hidden, Values& states);

Value gate(Value gates, int64_t index, Value like) {
  return narrow(gates, 1, index * like.shape()[1], like.shape()[1]);
}

void lstm_cell(Value from_input, Value from_hidden, Values& states) {
  const Value gates = from_input + from_hidden;
  const auto opened = [&](int64_t index, Unary kind = Unary::sigmoid) {
    return unary(kind, gate(gates, index, states[0]));
  };
  const Value kept = opened(1) * states[1];
  const Value input = opened(0);
  const Value memory = kept + input * opened(2, Unary::tanh);
  const Value output = opened(3);
  states = {output * unary(Unary::tanh, memory), memory};
}

void gru_cell(Value from_input, Value from_hidden, Values& states) {
  const Value hidden = states[0];
  const Value both = from_input + from_hidden;
  const Value reset = unary(Unary::sigmoid, gate(both, 0, hidden));
  const Value update = unary(Unary::sigmoid, gate(both, 1, hidden));
  const Value recalled = reset * gate(from_hidden, 2, hidden);
  const Value candidate = unary(Unary::tanh, gate(from_input, 2, hidden) + recalled);
  states = {candidate + update * (hidden - candidate)};
}

template <Unary activation>
void elman_cell(Value from_input, Value from_hidden, Values& states) {
  states = {unary(activation, from_input + from_hidden)};
}

/// An nn.LSTMCell or its like.
Results run_cell(const Call& call, Cell cell, const Values& initial) {
  require(rank_of(call.self()) == 2 &&
              std::all_of(initial.begin(), initial.end(), [](Value state) { return rank_of(state) == 2; }),
          "it needs a batch");
  const nn::Scope& scope = call.frame.scope;
  Values states = initial;
  const Value from_input =
      nn::apply_linear(scope, call.self(), call.tensor("w_ih"), call.optional_tensor("b_ih"));
  cell(from_input, nn::apply_linear(scope, states[0], call.tensor("w_hh"), call.optional_tensor("b_hh")),
       states);
  return Results(states);
}

/// The positions of the first axis. Halving keeps the work of the backward pass at n log n, since the
/// gradient of each slice is as large as what it was cut from.
void unbind_steps(Value x, Values& steps) {
  const int64_t count = x.shape()[0];
  if (count == 1) return steps.push_back(squeeze(x, {0}));
  unbind_steps(narrow(x, 0, 0, count / 2), steps);
  unbind_steps(narrow(x, 0, count / 2, count - count / 2), steps);
}

/// One direction of one layer, over TxNxC. `weights` are those of the input and the hidden state, then any
/// biases.
Value run_direction(const nn::Scope& scope, Cell cell, Value x, std::span<const Value> weights, bool reverses,
                    Values& states) {
  const auto bias = [&](size_t index) {
    return index < weights.size() ? std::optional(weights[index]) : std::nullopt;
  };
  Values steps;
  unbind_steps(nn::apply_linear(scope, x, weights[0], bias(2)), steps);
  for (size_t done = 0; done < steps.size(); ++done) {
    Value& step = steps[reverses ? steps.size() - 1 - done : done];
    cell(step, nn::apply_linear(scope, states[0], weights[1], bias(3)), states);
    step = states[0];
  }
  return stack(steps, 0);
}

/// The steps are unrolled, so the graph grows with the length of the sequence.
Results run_recurrent(const Call& call, Cell cell, const Values& initial) {
  constexpr int64_t max_steps = 20'000;
  const size_t directions = call.flag("bidirectional") ? 2 : 1;
  const size_t per_direction = call.flag("has_biases") ? 4 : 2;
  const Values parameters = call.tensors("params");
  const int64_t layers = call.integer("num_layers");
  require(layers > 0 && parameters.size() == layers * directions * per_direction,
          "proj_size is not supported");
  require(rank_of(call.self()) == 3 &&
              std::all_of(initial.begin(), initial.end(), [](Value state) { return rank_of(state) == 3; }),
          "it needs a batch of sequences");
  Value x = call.flag("batch_first") ? transpose(call.self(), 0, 1) : call.self();
  require(x.shape()[0] > 0 && x.shape()[0] * layers <= max_steps,
          "its layers times its steps are over the limit of {}", max_steps);

  std::vector<Values> finals(initial.size());
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (layer > 0) x = dropout(call.frame, x, call.flag("train") ? call.real("dropout", 0) : 0, 1);
    Values outputs;
    for (size_t direction = 0; direction < directions; ++direction) {
      const size_t index = layer * directions + direction;
      Values states;
      for (const Value state : initial)
        states.push_back(squeeze(narrow(state, 0, static_cast<int64_t>(index), 1), {0}));
      outputs.push_back(run_direction(call.frame.scope, cell, x,
                                      std::span(parameters).subspan(index * per_direction, per_direction),
                                      direction == 1, states));
      for (size_t i = 0; i < states.size(); ++i) finals[i].push_back(states[i]);
    }
    x = concat(outputs, 2);
  }
  Values results{call.flag("batch_first") ? transpose(x, 0, 1) : x};
  // The shapes that were recorded for whatever reads such states are wrong too.
  if (const auto* recorded = call.find_recorded_result(1);
      recorded != nullptr && recorded->shape.size() == 4) {
    require(
        !call.is_result_read(1) && !call.is_result_read(2),
        "older versions of PyTorch, such as 2.9, export an LSTM's final states with an extra axis; export "
        "it with a newer one, or take the last step from the LSTM's output");
    return Results(results);
  }
  for (const Values& final : finals) results.push_back(stack(final, 0));
  return Results(results);
}

using RunCells = Results (*)(const Call& call, Cell cell, const Values& initial);

Operator with_states(RunCells run, Cell cell, size_t count) {
  return [=](const Call& call) {
    const Values states = count == 1 ? Values{call.tensor("hx")} : call.tensors("hx");
    require(states.size() == count, "it needs {} states", count);
    return run(call, cell, states);
  };
}

}  // namespace

OperatorRows recurrent_operators() {
  return {
      {"lstm.input", with_states(run_recurrent, lstm_cell, 2)},
      {"gru.input", with_states(run_recurrent, gru_cell, 1)},
      {"rnn_tanh.input", with_states(run_recurrent, elman_cell<Unary::tanh>, 1)},
      {"rnn_relu.input", with_states(run_recurrent, elman_cell<Unary::relu>, 1)},
      {"lstm_cell", with_states(run_cell, lstm_cell, 2)},
      {"gru_cell", with_states(run_cell, gru_cell, 1)},
      {"rnn_tanh_cell", with_states(run_cell, elman_cell<Unary::tanh>, 1)},
      {"rnn_relu_cell", with_states(run_cell, elman_cell<Unary::relu>, 1)},
  };
}

}  // namespace trainer::exported
