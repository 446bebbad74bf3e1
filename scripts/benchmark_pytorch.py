"""PyTorch's side of benchmark.py: prints the median milliseconds of an update.

Arguments: WORKLOAD MODE, or WORKLOAD export FILE to save the network with torch.export.
"""

import os
import statistics
import sys
import tempfile
import time
from typing import Any

import torch
import torch.distributed
import torchvision
from benchmark_workloads import CLASSES, SGD, WORKLOADS, Workload
from torch import nn
from torch.multiprocessing.spawn import spawn

DDP_RANKS = 2


def layer_for(shape: torch.Size, kind: str, keys: dict[str, Any]) -> nn.Module:
    if kind == "conv2d":
        return nn.Conv2d(shape[1], **keys)
    if kind == "linear":
        return nn.Linear(shape[1], **keys)
    if kind == "batch_norm":
        return nn.BatchNorm2d(shape[1])
    if kind == "max_pool2d":
        return nn.MaxPool2d(**keys)
    return {"relu": nn.ReLU(inplace=True), "flatten": nn.Flatten(), "global_avg_pool": nn.AdaptiveAvgPool2d(1)}[kind]


def build(workload: Workload) -> nn.Module:
    if "layers" not in workload.model:
        resnet: nn.Module = torchvision.models.get_model(workload.model["type"], num_classes=CLASSES)
        if workload.model["stem"] == "cifar":
            resnet.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
            resnet.maxpool = nn.Identity()
        return resnet
    network = nn.Sequential()
    probe = torch.zeros(2, *workload.shape)
    for keys in map(dict, workload.model["layers"]):
        network.append(layer_for(probe.shape, keys.pop("type"), keys))
        probe = network[-1](probe).detach()
    return network


def measure(name: str, mode: str, ranks: int) -> float:
    workload = WORKLOADS[name]
    device = "cuda" if workload.on_gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)
    model = build(workload).to(device)
    inputs = torch.randn(workload.batch // ranks, *workload.shape, device=device)
    if mode not in ("plain", "eager"):
        model.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        model.parameters(), lr=SGD["lr"], momentum=SGD["momentum"], weight_decay=SGD["weight_decay"], fused=True
    )
    if mode == "ddp":
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True, broadcast_buffers=False)

    def find_loss(labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(inputs), labels)

    forward = torch.compile(find_loss) if mode == "compile" else find_loss

    seconds = []
    finished = []
    for _ in range(workload.warmup_steps + workload.steps):
        # New labels keep the loss from reaching zero, where denormal gradients would slow PyTorch down.
        labels = torch.randint(CLASSES, (len(inputs),), device=device)
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=workload.on_gpu):
            loss = forward(labels)
        torch.autograd.backward(loss)
        optimizer.step()
        if workload.on_gpu:
            # Waiting for the update before this one keeps the GPU's queue full, and the host in step with it.
            finished.append(torch.cuda.current_stream().record_event())
            finished[-2:][0].synchronize()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[workload.warmup_steps :])


def measure_as_rank(rank: int, name: str, rendezvous: str) -> None:
    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=DDP_RANKS)
    milliseconds = measure(name, "ddp", DDP_RANKS)
    if rank == 0:
        print(milliseconds)
    torch.distributed.destroy_process_group()


def main() -> None:
    name, mode, *files = sys.argv[1:]
    if mode == "export":
        example, dynamic = torch.randn(2, *WORKLOADS[name].shape), {0: torch.export.Dim.AUTO}
        torch.export.save(torch.export.export(build(WORKLOADS[name]), (example,), dynamic_shapes=(dynamic,)), files[0])
        return
    if mode != "ddp":
        print(measure(name, mode, 1))
        return
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        spawn(measure_as_rank, (name, f"{folder}/rendezvous"), DDP_RANKS)


if __name__ == "__main__":
    main()
