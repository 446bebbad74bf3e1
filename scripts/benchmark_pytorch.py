"""PyTorch's side of benchmark.py: prints the median milliseconds of an update.

Arguments: WORKLOAD MODE [bf16], or WORKLOAD export FILE to save the network with torch.export.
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
from benchmark_workloads import CLASSES, MODES_OF_TWO_RANKS, TOKEN_IDS, WORKLOADS, Workload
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


def from_transformers(keys: dict[str, Any]) -> nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = keys.pop("type")
    model: nn.Module
    if kind == "pretrained":
        import peft

        base = transformers.AutoModelForCausalLM.from_pretrained(keys["path"].removeprefix("hf://"), dtype="float32")
        model = peft.get_peft_model(base, peft.LoraConfig(**keys["lora"]))
    elif kind == "vit":
        model = transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=keys["num_classes"]))
    else:
        model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(kind, **keys))
    return model.train()


# The other libraries are imported only where they are needed, so that their memory counts only there.
def build(workload: Workload) -> nn.Module:
    if "timm" in workload.model:
        import timm

        model: nn.Module = timm.create_model(workload.model["timm"], num_classes=CLASSES)
        return model
    if workload.is_text or workload.model.get("type") == "vit":
        return from_transformers(dict(workload.model))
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


def make_optimizer(model: nn.Module, keys: dict[str, Any]) -> torch.optim.Optimizer:
    kind = {"sgd": torch.optim.SGD, "adamw": torch.optim.AdamW}[keys.pop("type")]
    return kind([parameter for parameter in model.parameters() if parameter.requires_grad], fused=True, **keys)


def shard_fully(model: nn.Module, keeps_gathered: bool) -> None:
    """FSDP2, with a unit for each numbered block. With `keeps_gathered` the backward pass gathers nothing."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh("cpu", (DDP_RANKS,))
    lists = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    for block in [*(block for blocks in lists for block in blocks), model]:
        fully_shard(block, mesh=mesh, reshard_after_forward=not keeps_gathered and block is not model)


def measure(name: str, mode: str, in_bf16: bool, ranks: int) -> float:
    workload = WORKLOADS[name]
    device = "cuda" if workload.on_gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)
    model = build(workload).to(device)
    shape = (workload.batch // ranks, *workload.shape)
    inputs = torch.randn(shape, device=device)
    if mode not in ("plain", "eager") and not workload.is_text:
        model.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    if mode.startswith("fsdp2"):
        shard_fully(model, keeps_gathered=mode == "fsdp2-kept")
    optimizer = make_optimizer(model, dict(workload.optimizer))
    if mode == "ddp":
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True, broadcast_buffers=False)

    def find_loss(labels: torch.Tensor) -> torch.Tensor:
        if workload.is_text:
            loss: torch.Tensor = model(input_ids=labels, labels=labels, use_cache=False).loss
            return loss
        outputs = model(inputs)
        return nn.functional.cross_entropy(getattr(outputs, "logits", outputs), labels)

    forward = torch.compile(find_loss) if mode == "compile" else find_loss

    seconds = []
    finished = []
    for _ in range(workload.warmup_steps + workload.steps):
        # New labels keep the loss from reaching zero, where denormal gradients would slow PyTorch down.
        limit, size = (TOKEN_IDS, shape) if workload.is_text else (CLASSES, shape[:1])
        labels = torch.randint(limit, size, device=device)
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=in_bf16 or workload.on_gpu):
            loss = forward(labels)
        torch.autograd.backward(loss)
        optimizer.step()
        if workload.on_gpu:
            # Waiting for the update before this one keeps the GPU's queue full, and the host in step with it.
            finished.append(torch.cuda.current_stream().record_event())
            finished[-2:][0].synchronize()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[workload.warmup_steps :])


def measure_as_rank(rank: int, name: str, mode: str, in_bf16: bool, rendezvous: str) -> None:
    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=DDP_RANKS)
    milliseconds = measure(name, mode, in_bf16, DDP_RANKS)
    if rank == 0:
        print(milliseconds)
    torch.distributed.destroy_process_group()


def main() -> None:
    name, mode, *rest = sys.argv[1:]
    if mode == "export":
        example, dynamic = torch.randn(2, *WORKLOADS[name].shape), {0: torch.export.Dim.AUTO}
        torch.export.save(torch.export.export(build(WORKLOADS[name]), (example,), dynamic_shapes=(dynamic,)), rest[0])
        return
    if mode not in MODES_OF_TWO_RANKS:
        print(measure(name, mode, "bf16" in rest, 1))
        return
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        spawn(measure_as_rank, (name, mode, "bf16" in rest, f"{folder}/rendezvous"), DDP_RANKS)


if __name__ == "__main__":
    main()
