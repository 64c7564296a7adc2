"""The pretrained image model, a vision transformer. It needs the extra `vision`."""

import importlib.util
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.perception.colors import Colors

DEFAULT_BACKBONE = "facebook/dinov2-small"

_REMEMBERED = 64  # pictures, of at most 1.3 MB, so that teaching on them again is quick
_THREAD_SETTING = threading.Lock()  # it is the process's, and is put back
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's


@dataclass(frozen=True, eq=False)
class Backbone:
    """`patch` is a token's side, in pixels. `checksum` tells one set of weights from another."""

    name: str
    model: Any
    patch: int
    checksum: float

    def has_checksum(self, checksum: float) -> bool:
        return bool(np.isclose(self.checksum, checksum, rtol=1e-3))

    def tokens(self, images: Sequence[Colors]) -> list[Floats]:
        """(rows, columns, d) for each image's patches: two layers' outputs, each of unit length.

        The layer at three quarters of the depth knows parts, and the last knows objects.

        Torch's threads each take whole images. Sharing one, they would wait for each other at
        every layer, which on a busy computer is many times slower than one thread.
        """
        import torch

        with _THREAD_SETTING:
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            try:
                with ThreadPoolExecutor(threads) as pool:
                    jobs = {
                        k: pool.submit(self._tokens, images[k].tobytes(), images[k].shape)
                        for k in sorted(range(len(images)), key=lambda k: -images[k].size)
                    }
            finally:
                torch.set_num_threads(threads)
        return [jobs[k].result() for k in range(len(images))]

    @lru_cache(maxsize=_REMEMBERED)  # noqa: B019 (a backbone lives as long as the process)
    def _tokens(self, content: bytes, shape: tuple[int, ...]) -> Floats:
        import torch

        image = np.frombuffer(content, np.uint8).reshape(shape)
        pixels = torch.from_numpy((image / np.float32(255) - _MEAN) / _SPREAD).permute(2, 0, 1)
        rows, columns = (side // self.patch for side in image.shape[:2])
        with torch.inference_mode():
            layers = self.model(pixels[None].to(self.model.device), output_hidden_states=True)[-1]
            chosen = torch.stack([layers[3 * (len(layers) - 1) // 4][0], layers[-1][0]], dim=1)
            normed = torch.nn.functional.normalize(self.model.layernorm(chosen), dim=-1)
        return normed[-rows * columns :].reshape(rows, columns, -1).half().cpu().numpy()


def load_backbone(name: str) -> Backbone:
    """The model in a folder or on the hub, on a GPU if there is one. Empty is the default.

    Raises:
        InputError: if the extra is missing, or the model cannot be had.
    """
    loaded = _load(name or DEFAULT_BACKBONE)
    if isinstance(loaded, str):
        raise InputError(loaded)
    return loaded


@lru_cache(maxsize=2)
def _load(name: str) -> Backbone | str:
    """A failure is remembered too, so that no later cloud waits for the network again."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        return "image features need the extra 'vision': pip install 'mrf_policy_ros[vision]'"
    import torch

    try:
        model = _pretrained(name).eval().to("cuda" if torch.cuda.is_available() else "cpu")
        checksum = float(
            model.layernorm.weight.detach().abs().sum() + model.layernorm.bias.detach().abs().sum()
        )
        backbone = Backbone(name, model, int(model.config.patch_size), checksum)
        backbone.tokens([np.zeros((2 * backbone.patch, backbone.patch, 3), np.uint8)])
    except Exception as error:  # the hub, the files and a model of another kind each fail their way
        cause = " ".join(str(error).split()[:16])
        return (
            f"the image model '{name}' cannot be downloaded or read ({cause}). Where there is a "
            f"network, run `hf download {DEFAULT_BACKBONE} --local-dir FOLDER`, and give that "
            "folder as backbone"
        )
    return backbone


def _pretrained(name: str) -> Any:
    """Once downloaded, a model is used without asking the hub, which may be out of reach."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    folder = Path(name).expanduser()
    if folder.is_dir():
        return AutoModel.from_pretrained(folder)
    if folder.is_absolute() or name.startswith("."):
        raise FileNotFoundError("there is no such folder")
    cached = isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    return AutoModel.from_pretrained(name, local_files_only=cached)
