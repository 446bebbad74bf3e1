#include "state/trainer_state.hpp"

#include "state/row_json.hpp"

namespace trainer::state {
namespace {

TrainerState decode_trainer_state(const Json& json) {
  const Json& plateau = json.at("plateau");
  const Json& scale = json.at("loss_scale");
  return {.step = json.at("step"),
          .position = {json.at("finished_epochs"), json.at("samples_into_epoch")},
          .train_samples = json.at("train_samples"),
          .epoch_loss_sum = json.at("epoch_loss_sum"),
          .epoch_loss_weight = json.at("epoch_loss_weight"),
          .plateau = {plateau.at("factor"), decode_optional(plateau.at("best"), decode_number),
                      plateau.at("bad_epochs"), plateau.at("cooldown_left")},
          .loss_scale = {scale.at("dynamic"), scale.at("clean_updates"), scale.at("overflows"),
                         scale.at("bad_losses")},
          .best = decode_optional(json.at("best"), decode_best),
          .scores_since_best = json.at("scores_since_best"),
          .validation_pending = json.at("validation_pending"),
          .train = decode_optional(json.at("train"), decode_row),
          .val = decode_optional(json.at("val"), decode_row),
          .recent_loss_sum = json.value("recent_loss_sum", 0.0),
          .recent_loss_weight = json.value("recent_loss_weight", 0.0)};
}

}  // namespace

std::string to_json(const TrainerState& state) {
  const optim::Plateau::State& plateau = state.plateau;
  const optim::LossScale::State& scale = state.loss_scale;
  return Json{{"step", state.step},
              {"finished_epochs", state.position.epoch},
              {"samples_into_epoch", state.position.sample},
              {"train_samples", state.train_samples},
              {"epoch_loss_sum", state.epoch_loss_sum},
              {"epoch_loss_weight", state.epoch_loss_weight},
              {"plateau",
               {{"factor", plateau.factor},
                {"best", encode(plateau.best)},
                {"bad_epochs", plateau.bad_epochs},
                {"cooldown_left", plateau.cooldown_left}}},
              {"loss_scale",
               {{"dynamic", scale.dynamic},
                {"clean_updates", scale.clean_updates},
                {"overflows", scale.overflows},
                {"bad_losses", scale.bad_losses}}},
              {"best", encode(state.best)},
              {"scores_since_best", state.scores_since_best},
              {"validation_pending", state.validation_pending},
              {"train", encode(state.train)},
              {"val", encode(state.val)},
              {"recent_loss_sum", state.recent_loss_sum},
              {"recent_loss_weight", state.recent_loss_weight}}
      .dump();
}

std::optional<TrainerState> parse_trainer_state(std::string_view json) {
  return parse_json(json, decode_trainer_state);
}

}  // namespace trainer::state
