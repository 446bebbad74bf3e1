"""PyTorch's side of benchmark.py: prints the median milliseconds of an update. Arguments: WORKLOAD MODE."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import torch
import torch.distributed
import torchvision
from benchmark_workloads import CLASSES, SGD, WARMUP_STEPS, WORKLOADS
from torch import nn
from torch.multiprocessing.spawn import spawn

DDP_RANKS = 2


def conv_block(inputs: int, outputs: int) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True), nn.MaxPool2d(2)]


def quickstart() -> nn.Module:
    hidden = [nn.Linear(64 * 7 * 7, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU(inplace=True)]
    return nn.Sequential(*conv_block(1, 32), *conv_block(32, 64), nn.Flatten(), *hidden, nn.Linear(128, CLASSES))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "quickstart": quickstart,
    "resnet18": lambda: torchvision.models.resnet18(num_classes=CLASSES),
    "resnet18-gpu": lambda: torchvision.models.resnet18(num_classes=CLASSES),
    "resnet50-gpu": lambda: torchvision.models.resnet50(num_classes=CLASSES),
}


def measure(name: str, mode: str, ranks: int) -> float:
    workload = WORKLOADS[name]
    device = "cuda" if workload.on_gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    model = NETWORKS[name]().to(device)
    inputs = torch.randn(workload.batch // ranks, *workload.shape, device=device)
    if mode != "eager":
        model.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        model.parameters(), lr=SGD["lr"], momentum=SGD["momentum"], weight_decay=SGD["weight_decay"], fused=True
    )
    if mode == "ddp":
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    if mode == "compile":
        model.compile()

    seconds = []
    finished = []
    for _ in range(WARMUP_STEPS + workload.steps):
        # New labels keep the loss from reaching zero, where denormal gradients would slow PyTorch down.
        labels = torch.randint(CLASSES, (len(inputs),), device=device)
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=workload.on_gpu):
            loss = nn.functional.cross_entropy(model(inputs), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        if workload.on_gpu:
            # Waiting for the update before this one keeps the GPU's queue full, and the host in step with it.
            finished.append(torch.cuda.current_stream().record_event())
            finished[-2:][0].synchronize()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[WARMUP_STEPS:])


def measure_as_rank(rank: int, name: str, rendezvous: str) -> None:
    torch.set_num_threads(max(1, torch.get_num_threads() // DDP_RANKS))
    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=DDP_RANKS)
    milliseconds = measure(name, "ddp", DDP_RANKS)
    if rank == 0:
        print(milliseconds)
    torch.distributed.destroy_process_group()


def main() -> None:
    name, mode = sys.argv[1:]
    if mode != "ddp":
        print(measure(name, mode, 1))
        return
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        spawn(measure_as_rank, (name, f"{folder}/rendezvous"), DDP_RANKS)


if __name__ == "__main__":
    main()
