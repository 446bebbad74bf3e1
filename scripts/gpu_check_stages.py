"""What gpu-check.sh runs, and in which order."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gpu_check_runner import Check

SCRIPTS = Path(__file__).resolve().parent
ROOT = SCRIPTS.parent
BENCHMARKS = ["resnet50-gpu", "resnet18-32-gpu", "gpt2-gpu", "vit-gpu"]


@dataclass(frozen=True)
class Phase:
    """Checks that may share the machine."""

    checks: list[Check]
    seconds: float
    """The time that earlier phases must leave for it."""
    jobs: int | None = None
    """How many run at once, if --jobs does not decide that."""


class Programs:
    """The programs of a build tree or of the bundle."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.binary = Path(os.environ.get("TRAINER_TEST_BINARY", build / "trainer")).absolute()
        is_bundle = (ROOT / "mpi").is_dir()
        self.launcher = [str(SCRIPTS / "gpu-bundled.sh")] if is_bundle else []
        # For Python scripts, which cannot run under the launcher themselves, the bundle has a trainer that uses it.
        self.trainer = str(ROOT / "trainer" if is_bundle else self.binary)

    def test_program(self, name: str) -> list[str]:
        return [*self.launcher, str(self.build / "tests" / name)]

    def environment(self) -> dict[str, str]:
        return {
            "TRAINER_TEST_BINARY": str(self.binary),
            "TRAINER_TEST_MODULE": str(self.binary.with_name("libtrainer_cuda.so")),
            "TRAINER_TEST_SOURCE": str(ROOT),
            # Each check has a TMPDIR of its own, in which PyTorch would otherwise keep its compiled code.
            "TORCHINDUCTOR_CACHE_DIR": str(self.build / "torchinductor"),
        }


# Each test believes that it has the host to itself. Without these, all would bind to the same cores and spin there.
SHARING_CORES = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMP_WAIT_POLICY": "passive",
}


def one_case(program: list[str], case: str) -> list[str]:
    # doctest would take a comma for the end of the name.
    return [*program, f"--test-case={case.replace(',', '?')}"]


def cases_of(stage: str, program: list[str], selector: str, overrides: str = "") -> list[Check]:
    """A check for each test case, so that they run side by side and a crash in one hides no other."""
    command = [*program, selector, "--list-test-cases"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        listing = ""
    cases = [line for line in listing.splitlines() if not line.startswith(("[doctest]", "====="))]
    environment = SHARING_CORES | ({"TRAINER_TEST_OVERRIDES": overrides} if overrides else {})
    # If there is no list, running the program shows why.
    checks = [Check(stage, case, one_case(program, case), environment) for case in cases]
    return checks or [Check(stage, "all", [*program, selector], environment)]


def smoke_phase(programs: Programs) -> Phase:
    config = ["--config", str(ROOT / "configs/synthetic.yaml"), "output_dir=run", "device=cuda", "train.steps=2"]
    sizes = ["data.train.size=20", "train.batch_size=4", "train.global_batch_size=4"]
    checks = [
        Check("smoke", "doctor", [programs.trainer, "doctor"], is_report=True),
        Check("smoke", "train", [programs.trainer, *config, *sizes]),
        Check("smoke", "nvidia-smi", ["nvidia-smi"], is_optional=True),
        Check("smoke", "device-json", programs.test_program("cuda/device_json"), is_report=True, is_optional=True),
    ]
    return Phase(checks, seconds=90)


def test_phase(programs: Programs) -> Phase:
    """The stages with the longest tests start first."""
    e2e = programs.test_program("e2e_tests")
    checks = [
        *cases_of("ranks", programs.test_program("cuda/cuda_tests"), "--source-file=*training_test*"),
        *cases_of("ops", programs.test_program("ops_tests"), "--source-file=*backend_test*"),
        *cases_of("fixtures", e2e, "--source-file=*pytorch_test*", "device=cuda"),
        *cases_of("graphs", e2e, "--source-file=*pytorch_test*", "device=cuda train.cuda_graph=true"),
        *cases_of("long-runs", e2e, "--source-file=*long_runs_test*", "device=cuda"),
        *cases_of("own-files", e2e, "--test-case=segmentation*,*mix*,predict*", "device=cuda"),
        *cases_of("precision", e2e, "--source-file=*precision_test*", "device=cuda"),
        *cases_of("updates", e2e, "--source-file=*updates_test*", "device=cuda"),
    ]
    return Phase(checks, seconds=190)


def full_size_phases(programs: Programs) -> list[Phase]:
    def check(name: str, task: str, *arguments: str) -> Check:
        command = [sys.executable, str(SCRIPTS / "gpu_full_size.py"), task, programs.trainer, *arguments]
        return Check("full-size", name, command, is_report=task == "profile")

    in_fp32 = ["train.precision=fp32", "train.batch_size=128", "train.global_batch_size=128"]
    profiles = [
        check("profile of ResNet-50", "profile", "resnet50-gpu"),
        check("profile of depthwise convolutions", "profile", "depthwise-gpu"),
    ]
    # Sharing the GPU changes the order in which blocks run, which is what makes a race show.
    repeats = [
        check("same bits in ResNet-50 in bf16", "same-bits", "resnet50-gpu"),
        check("same bits in ResNet-50 in fp32", "same-bits", "resnet50-gpu", *in_fp32),
        check("same bits in depthwise convolutions", "same-bits", "depthwise-gpu"),
    ]
    return [Phase(repeats, seconds=40, jobs=len(repeats)), Phase(profiles, seconds=30, jobs=1)]


def sanitizer_phase(programs: Programs) -> Phase:
    tool = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")

    def check(name: str, case: str, *options: str) -> Check:
        ops_tests = one_case([str(programs.build / "tests/ops_tests")], case)
        command = [*programs.launcher, tool or "", "--error-exitcode", "1", "--print-limit", "20", *options, *ops_tests]
        return Check("sanitizer", name, command, obstacle="" if tool else "compute-sanitizer is not installed")

    # The libraries provoke API errors on purpose, and their kernels would take most of racecheck's time.
    memcheck = ["--tool", "memcheck", "--report-api-errors", "no"]
    racecheck = ["--tool", "racecheck", "--kernel-name", "kernel_substring=trainer"]
    checks = [
        check("memcheck in fp32", "*leaves its inputs alone", *memcheck),
        check("memcheck in half precision", "*in reduced precision", *memcheck),
        check("racecheck", "*in reduced precision", *racecheck),
    ]
    # The sanitizers leave most cores idle, so PyTorch fills its cache of compiled code meanwhile.
    for name in BENCHMARKS:
        command = [sys.executable, str(SCRIPTS / "benchmark_pytorch.py"), name, "compile"]
        checks.append(Check("benchmark", f"{name}: compiling PyTorch's", command))
    return Phase(checks, seconds=100, jobs=len(checks))


def benchmark_phase(programs: Programs) -> Phase:
    command = [sys.executable, str(SCRIPTS / "benchmark.py"), "--trainer", programs.trainer, "--rounds", "1"]
    checks = [Check("benchmark", name, [*command, "--workloads", name], is_report=True) for name in BENCHMARKS]
    return Phase(checks, seconds=150, jobs=1)


def later_phases(programs: Programs) -> list[Phase]:
    return [test_phase(programs), *full_size_phases(programs), sanitizer_phase(programs), benchmark_phase(programs)]
