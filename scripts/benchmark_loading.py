"""torchvision's side of benchmark.py --loading. Usage: benchmark_loading.py FOLDER write|Pillow|tensors"""

import sys
import time
from pathlib import Path
from typing import Any

import torch
import torchvision
from benchmark_workloads import LOADED_BATCH, LOADED_EPOCHS, LOADED_FILES, NORMALIZE
from torchvision import transforms
from torchvision.transforms import v2


def write_photos(folder: Path) -> None:
    """Noise with a photograph's spectrum, at ImageNet's usual 375x500 and about its 110 kB a file."""
    torch.manual_seed(0)
    frequency = torch.hypot(torch.fft.fftfreq(375)[:, None], torch.fft.rfftfreq(500)).clamp(min=1 / 500)
    (folder / "photos").mkdir()
    for index in range(LOADED_FILES):
        noise = torch.fft.irfft2(torch.fft.rfft2(torch.randn(4, 375, 500)) / frequency)
        image = noise[0] + 0.3 * noise[1:]
        pixels = (128 + 45 * image / image.std()).clamp(0, 255).byte()
        torchvision.io.write_jpeg(pixels, str(folder / "photos" / f"{index}.jpg"), 90)


def time_data_loader(folder: Path, mode: str) -> float:
    """Without workers, which on one core would only add copies."""
    options: dict[str, Any] = {}
    if mode == "Pillow":
        steps = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
        transform = transforms.Compose([*steps, transforms.Normalize(**NORMALIZE, inplace=True)])
    else:
        steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)]
        transform = v2.Compose([*steps, v2.Normalize(**NORMALIZE, inplace=True)])
        options["loader"] = torchvision.io.decode_image
    loader = torch.utils.data.DataLoader(
        torchvision.datasets.ImageFolder(folder, transform, **options), LOADED_BATCH, True
    )
    next(iter(loader))
    start = time.perf_counter()
    batches = sum(1 for _ in range(LOADED_EPOCHS) for _ in loader)
    return 1000 * (time.perf_counter() - start) / batches


if __name__ == "__main__":
    if sys.argv[2] == "write":
        write_photos(Path(sys.argv[1]))
    else:
        print(time_data_loader(Path(sys.argv[1]), sys.argv[2]))
