#pragma once

#include "train/recorder.hpp"

namespace trainer::train {

/// Collective: trains from `progress` to the end of the course, then validates, saves and tests.
ExitStatus run_loop(Job& job, const Course& course, Progress progress, Recorder& recorder,
                    comm::Communicator& world);

}  // namespace trainer::train
