#include "base/log.hpp"
#include "train/checkpoint_folder.hpp"
#include "train/commands.hpp"

namespace trainer::train {

void inspect(const Path& checkpoint) { log::result(describe(find_checkpoint(checkpoint))); }

}  // namespace trainer::train
